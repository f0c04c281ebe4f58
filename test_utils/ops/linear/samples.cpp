#include <algorithm>
#include <optional>
#include <span>

#include "asdops/params/linear.h"
#include "asdops/params/pack_weight.h"
#include "test_utils/ops/shared/gemm_extents.h"
#include "test_utils/ops/shared/weight_samples.h"

namespace Mki::Test::LinearOp {
using namespace WeightSamples;
namespace {

using AsdOps::OpParam::PackWeight;

SampleInput DrawWeight(SampleSource &source, TensorDType dtype, const Dims &dims)
{
    const KernelRow &row = source.Row();
    if (row.family->name == "oneDnn") {
        return AnyValues(dtype, dims);
    }
    if (!row.signature.formats.Contains(TENSOR_FORMAT_PACKED)) {
        return DrawPackedWeight(source, dtype, dims);
    }
    const bool takesPacked = row.family->name != "dots" || !source.GetTarget().IsCpu();
    SampleInput weight = AnyValues(dtype, dims);
    if (row.family->name == "fewRows" || (takesPacked && source.OneIn(2))) {
        weight.spec.pack = PackWeight();
    }
    return weight;
}

// Draws the leading axes of x, then N and K, within the limits of the family.
Dims DrawExtents(SampleSource &source)
{
    const std::string_view family = source.Row().family->name;
    if (family == "oneDnn") {
        return {source.Integer(130, 150), source.Integer(130, 150), 2 * source.Integer(32, 50)};
    }
    const bool isGemm = family == "tensorCores" || family == "cublasLt";
    if (source.WantsRealSizes() || (isGemm && source.OneIn(2))) {
        Dims extents = DrawGemmExtents(source, family == "dots" || family == "fewRows" ? 6 : 600);
        const bool dequantises = family == "cublasLt" && !source.Row().signature.formats.Contains(TENSOR_FORMAT_ND);
        extents[0] += dequantises ? 64 : 0;
        return extents;
    }
    // An emulated GPU takes as long over a tile with one element as over a full one.
    const bool isCpu = source.GetTarget().IsCpu();
    Dims extents = source.Shape(source.Rank(0, 3) + 2, isCpu ? 4 : 1);
    int64_t room = family != "manyRows" && !isGemm ? source.Integer(1, family == "dots" && isCpu ? 16 : 6)
                   : isCpu                         ? 400
                                                   : 70;
    for (int64_t &extent : std::span(extents.begin(), extents.size() - 2)) {
        extent = std::min(extent, room);
        room /= std::max<int64_t>(extent, 1);
    }
    extents.end()[-2] %= isCpu ? 2000 : 71;
    extents.back() %= isCpu ? 5000 : family == "manyRows" || isGemm ? 300 : 2500;
    extents.back() += family == "dots" ? 32 : 0;
    return extents;
}

Sample DrawSample(SampleSource &source)
{
    const auto anyFloat = [&] { return source.OneOf({TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}); };
    const TensorDType dtype = source.InputDtype(1);
    const Dims extents = DrawExtents(source);
    const int64_t columns = extents.end()[-2];
    const SampleInput weight = DrawWeight(source, dtype, {columns, extents.back()});
    Dims ofX(extents.begin(), extents.end() - 2);
    ofX.push_back(weight.spec.CallDesc().dims.back());
    const bool isQuantised = weight.spec.CallDesc().IsQuantised();
    const TensorDType dtypeOfX = isQuantised       ? source.InputDtype(0)
                                 : source.OneIn(3) ? source.InputDtype(0, {TENSOR_DTYPE_FLOAT, dtype})
                                                   : dtype;
    Sample sample = {.param = AsdOps::OpParam::Linear{source.OneIn(3) ? anyFloat() : TENSOR_DTYPE_UNDEFINED},
                     .inputs = {AnyValues(dtypeOfX, ofX), weight},
                     .isRowOptional = source.Row().family->prepare != nullptr};
    if (source.OneIn(2)) {
        sample.inputs.push_back(AnyValues(anyFloat(), {columns}));
    }
    if (ofX.size() > 1) {
        sample.batch = {{ofX.size() - 2}, ofX.size() - 2};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(LinearOperation, DrawSample)

} // namespace Mki::Test::LinearOp
