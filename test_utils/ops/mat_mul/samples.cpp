#include <algorithm>
#include <optional>
#include <span>

#include "asdops/params/mat_mul.h"
#include "test_utils/ops/shared/gemm_extents.h"
#include "test_utils/sample.h"

namespace Mki::Test::MatMulOp {
namespace {

// An emulated GPU takes as long over a tile with one element as over a full one.
void LimitTiles(Dims &extents)
{
    constexpr int64_t kMaxProducts = 4;
    constexpr int64_t kMaxSide = 70;
    constexpr int64_t kMaxDepth = 300;
    int64_t products = 1;
    for (int64_t &extent : std::span(extents.begin(), extents.size() - 3)) {
        extent = std::min(extent, kMaxProducts / products);
        products *= std::max<int64_t>(extent, 1);
    }
    extents.end()[-3] %= kMaxSide + 1;
    extents.end()[-2] %= kMaxSide + 1;
    extents.back() %= kMaxDepth + 1;
}

// The batch axes, then M, N and K, within what the family takes.
Dims DrawExtents(SampleSource &source, bool isLibrary)
{
    const std::string_view family = source.Row().family->name;
    if (family == "shortDots") {
        return {source.Integer(16, 70), source.Integer(1, 20), 1, source.Integer(1, 32)};
    }
    if ((source.WantsRealSizes() && family != "small") || (family == "tensorCores" && source.OneIn(2))) {
        return DrawGemmExtents(source, family == "fewRows" ? 8 : 600);
    }
    if (isLibrary) {
        return {source.Integer(1, 2), source.Integer(100, 140), source.Integer(100, 140), source.Integer(32, 80)};
    }
    Dims extents = source.Shape(source.Rank(2) + 1);
    const std::span<int64_t> product(extents.end() - 3, 3);
    if (family == "panels") {
        return {product.begin(), product.end()};
    }
    if (family == "small") {
        product[1] %= 17;
        product[2] %= 17;
    } else if (family == "fewRows") {
        product[source.Index(2)] %= 9;
    }
    if (family != "small" && !source.GetTarget().IsCpu()) {
        LimitTiles(extents);
    }
    return extents;
}

Dims WithMatrix(Dims batch, int64_t rows, int64_t columns, bool isTransposed = false)
{
    batch.push_back(isTransposed ? columns : rows);
    batch.push_back(isTransposed ? rows : columns);
    return batch;
}

Sample DrawSample(SampleSource &source)
{
    const bool isLibrary = source.Row().family->prepare != nullptr;
    const std::string_view family = source.Row().family->name;
    const TensorDType dtype = source.InputDtype(0);
    const Dims extents = DrawExtents(source, isLibrary);
    const Dims batch(extents.begin(), extents.end() - 3);
    const int64_t rows = extents.end()[-3];
    const int64_t columns = extents.end()[-2];
    const int64_t depth = extents.back();

    AsdOps::OpParam::MatMul param = {.transposeA = source.OneIn(3), .transposeB = source.OneIn(2)};
    if (source.OneIn(3)) {
        param.outDtype = source.OneOf({TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16});
    }
    const bool broadcastsA = source.OneIn(4);
    Sample sample = {.param = param,
                     .inputs = {AnyValues(dtype, WithMatrix(broadcastsA ? source.BroadcastingTo(batch) : batch, rows,
                                                            depth, param.transposeA)),
                                AnyValues(dtype, WithMatrix(broadcastsA ? batch : source.BroadcastingTo(batch), depth,
                                                            columns, param.transposeB))},
                     .isRowOptional = isLibrary || family == "panels" || family == "shortDots"};
    const size_t rankOfA = sample.inputs[0].spec.desc.Rank();
    sample.batch = {{rankOfA - (param.transposeA ? 1 : 2), std::nullopt}, batch.size()}; // the rows of a and y
    if (family != "shortDots" && source.OneIn(2)) {
        const bool isWide = param.outDtype != TENSOR_DTYPE_UNDEFINED && source.OneIn(2);
        const Dims dims = source.OneIn(2) ? Dims{columns} : source.BroadcastingTo(WithMatrix(batch, rows, columns));
        sample.inputs.push_back(AnyValues(isWide ? param.outDtype : dtype, dims));
        sample.batch.inputs.push_back(dims.size() >= 2 ? std::optional(dims.size() - 2) : std::nullopt);
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(MatMulOperation, DrawSample)

} // namespace Mki::Test::MatMulOp
