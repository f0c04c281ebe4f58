#include <vector>

#include "asdops/params/elewise.h"
#include "test_utils/ops/shared/row_workloads.h"

namespace Mki::Test::ElewiseOp {
using namespace RowWorkloads;
namespace {

using AsdOps::OpParam::Elewise;

DrawnCall DrawCast(ShapeSource &source, const TensorSpec &x)
{
    const TensorDType to =
        source.Dtype() == TENSOR_DTYPE_FLOAT
            ? source.OneOf({TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16, TENSOR_DTYPE_DOUBLE, TENSOR_DTYPE_INT32})
            : source.OneOf({TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_INT64});
    return {Elewise{Elewise::ELEWISE_CAST, to}, {x}, StrCat(Describe(x), " to ", to)};
}

bool NeedsPositiveInput(Elewise::ElewiseType type)
{
    return type == Elewise::ELEWISE_POW || type == Elewise::ELEWISE_LOG || type == Elewise::ELEWISE_SQRT ||
           type == Elewise::ELEWISE_RSQRT;
}

DrawnCall DrawWorkload(ShapeSource &source, Elewise::ElewiseType type)
{
    const Dims dims = source.Shape();
    const TensorSpec a = source.View(dims, NeedsPositiveInput(type) ? 0.125 : -4);
    const TensorSpec b = source.Dense(BroadcastingTo(source, dims));
    if (type == Elewise::ELEWISE_CAST) {
        return DrawCast(source, a);
    }
    if (type == Elewise::ELEWISE_WHERE) {
        const TensorSpec mask = RandomBools(BroadcastingTo(source, dims));
        return {Elewise{type}, {mask, a, b}, StrCat(Describe(a), " or ", Describe(b), " by ", Describe(mask))};
    }
    const bool isBinary = type < Elewise::ELEWISE_NEG;
    return isBinary ? DrawnCall{Elewise{type}, {a, b}, StrCat(Describe(a), " with ", Describe(b))}
                    : DrawnCall{Elewise{type}, {a}, Describe(a)};
}

std::vector<Workload> Workloads() { return EachFunction<Elewise::ElewiseType>(kRealDtypes, 1, DrawWorkload); }

Accuracy AccuracyOf(const Any &param)
{
    switch (param.Get<Elewise>().elewiseType) {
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

} // namespace

MKI_EXPORT_PROFILE(ElewiseOperation, .accuracy = AccuracyOf, .workloads = Workloads)

} // namespace Mki::Test::ElewiseOp
