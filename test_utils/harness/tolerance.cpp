// The default tolerances. docs/extend/testing.md gives the reasons.
#include <algorithm>

#include "asdops/params/elewise.h"
#include "asdops/params/reduce.h"
#include "asdops/params/scatter_elements.h"
#include "kernels/shared/collective/collective.h"
#include "test_utils/compare.h"
#include "test_utils/float_util.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::Reduce;
using AsdOps::OpParam::ScatterElements;

enum class Accuracy : uint8_t {
    MOVED,             // an input's element, or a parameter
    EXTREME,           // the same, but either zero may win between 0 and −0
    CORRECTLY_ROUNDED, // the number nearest to the exact result
    APPROXIMATE,
    SUM,           // approximate, and its terms can cancel
    WEIGHTED_MEAN, // a sum whose weights may be rounded to its 16-bit dtype
};

Accuracy AccuracyOf(const Elewise &param)
{
    switch (param.elewiseType) {
    case Elewise::ELEWISE_NEG:
    case Elewise::ELEWISE_ABS:
    case Elewise::ELEWISE_WHERE: return Accuracy::MOVED;
    case Elewise::ELEWISE_MAX:
    case Elewise::ELEWISE_MIN: return Accuracy::EXTREME;
    case Elewise::ELEWISE_ADD:
    case Elewise::ELEWISE_SUB:
    case Elewise::ELEWISE_MUL:
    case Elewise::ELEWISE_DIV:
    case Elewise::ELEWISE_SQRT:
    case Elewise::ELEWISE_RECIPROCAL:
    case Elewise::ELEWISE_CAST: return Accuracy::CORRECTLY_ROUNDED;
    default: return Accuracy::APPROXIMATE;
    }
}

Accuracy AccuracyOf(std::string_view opName, const Any &param)
{
    static constexpr std::pair<std::string_view, Accuracy> kOperations[] = {
        {"AllGatherOperation", Accuracy::MOVED},
        {"AttentionOperation", Accuracy::WEIGHTED_MEAN},
        {"BroadcastOperation", Accuracy::MOVED},
        {"ConcatOperation", Accuracy::MOVED},
        {"CopyOperation", Accuracy::MOVED},
        {"CumsumOperation", Accuracy::SUM},
        {"EmbeddingBackwardOperation", Accuracy::SUM},
        {"ExpandOperation", Accuracy::MOVED},
        {"FillOperation", Accuracy::MOVED},
        {"GatherElementsOperation", Accuracy::MOVED},
        {"GatherOperation", Accuracy::MOVED},
        {"KvCacheWriteOperation", Accuracy::CORRECTLY_ROUNDED},
        {"LinearOperation", Accuracy::SUM},
        {"MaskedFillOperation", Accuracy::MOVED},
        {"MatMulOperation", Accuracy::SUM},
        {"NormOperation", Accuracy::SUM},
        {"PackWeightOperation", Accuracy::MOVED},
        {"PagedAttentionOperation", Accuracy::WEIGHTED_MEAN},
        {"RopeOperation", Accuracy::SUM},
        {"SliceOperation", Accuracy::MOVED},
        {"SoftmaxOperation", Accuracy::SUM},
        {"SplitOperation", Accuracy::MOVED},
        {"TopKOperation", Accuracy::MOVED},
        {"TransposeOperation", Accuracy::MOVED},
    };
    if (const auto *elewise = param.GetIf<Elewise>()) {
        return AccuracyOf(*elewise);
    }
    if (const auto *scatter = param.GetIf<ScatterElements>()) {
        return scatter->reduction == ScatterElements::SCATTER_ADD ? Accuracy::CORRECTLY_ROUNDED : Accuracy::MOVED;
    }
    if (const auto *reduce = param.GetIf<Reduce>()) {
        const bool adds = reduce->reduceType == Reduce::REDUCE_SUM || reduce->reduceType == Reduce::REDUCE_MEAN;
        return adds ? Accuracy::SUM : Accuracy::EXTREME;
    }
    if (const auto collective = AsdOps::Collective::Of(param); collective && collective->Combines()) {
        return collective->reduceType == AsdOps::ReduceType::REDUCE_SUM ? Accuracy::SUM : Accuracy::EXTREME;
    }
    const auto *found = std::ranges::find(kOperations, opName, [](const auto &entry) { return entry.first; });
    return found != std::end(kOperations) ? found->second : Accuracy::APPROXIMATE;
}

// Subnormal numbers have few digits, so no relative bound holds for them: `atol` is their spacing.
Tolerance Approximate(TensorDType dtype)
{
    switch (dtype) {
    case TENSOR_DTYPE_FLOAT: return {.atol = Ulp(dtype, 0), .rtol = 1e-5};
    case TENSOR_DTYPE_DOUBLE: return {.atol = Ulp(dtype, 0), .rtol = 1e-14};
    default: return {.ulps = 2};
    }
}

} // namespace

Tolerance Tolerance::With(const ToleranceOverride &given) const
{
    return {.atol = given.atol.value_or(atol),
            .rtol = given.rtol.value_or(rtol),
            .ulps = given.rtol ? 0 : ulps,
            .ofMagnitude = given.atol ? 0 : ofMagnitude,
            .signedZeros = signedZeros && !given.atol && !given.rtol};
}

Tolerance DefaultTolerance(std::string_view opName, const Any &param, TensorDType dtype, ExpectedFrom source)
{
    if (!kRealDtypes.Contains(dtype)) {
        return {};
    }
    const bool isGolden = source == ExpectedFrom::GOLDEN;
    Tolerance approximate = Approximate(dtype);
    switch (AccuracyOf(opName, param)) {
    case Accuracy::MOVED: return {.signedZeros = isGolden};
    case Accuracy::EXTREME: return {};
    case Accuracy::CORRECTLY_ROUNDED: return isGolden ? Tolerance{.signedZeros = true} : approximate;
    case Accuracy::SUM:
        approximate.ofMagnitude = 8 * Ulp(dtype == TENSOR_DTYPE_DOUBLE ? dtype : TENSOR_DTYPE_FLOAT, 1);
        break;
    case Accuracy::WEIGHTED_MEAN:
        approximate.ofMagnitude = 8 * Ulp(TENSOR_DTYPE_FLOAT, 1) + (ElementSize(dtype) == 2 ? Ulp(dtype, 1) / 2 : 0);
        break;
    case Accuracy::APPROXIMATE: break;
    }
    return approximate;
}

} // namespace Mki::Test
