#include "kernels/shared/panel_gemm/linear_call.h"
#include "kernels/common/shapes.h"

#include "mki/formats/packed_layout.h"

namespace AsdOps::PanelGemm {
using namespace Mki;

int64_t LinearShape::RowsOf(const LaunchParam &launch)
{
    const Dims &dims = launch.GetInDesc(X).dims;
    int64_t rows = 1;
    for (size_t axis = 0; axis + 1 < dims.size(); ++axis) {
        rows *= dims[axis];
    }
    return rows;
}

LinearShape LinearShape::Of(const LaunchParam &launch)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    const TensorDesc &y = launch.GetOutDesc(0);
    const auto innermost = [](const TensorDesc &desc) {
        return desc.strides.empty() || desc.dims.back() == 1 ? 1 : desc.strides.back();
    };
    return {.rows = RowsOf(launch),
            .columns = weight.dims[0],
            .depth = weight.dims[1],
            .xRows = FlatView::Of(x, 0, x.Rank() - 1),
            .yRows = FlatView::Of(y, 0, y.Rank() - 1),
            .xStride = innermost(x),
            .yStride = innermost(y),
            .biasStride = launch.HasInTensor(BIAS) ? innermost(launch.GetInDesc(BIAS)) : 0,
            .weight = StridesOfWeight(weight)};
}

MatrixStrides StridesOfWeight(const TensorDesc &weight)
{
    const int64_t depth = weight.dims.back();
    if (weight.IsPacked()) {
        return {1, RoundUp(depth, weight.IsQuantised() ? PackedLayout::kQuantisedChunk : PackedLayout::kFloatChunk)};
    }
    return weight.strides.empty() ? MatrixStrides{1, depth}
                                  : MatrixStrides{depth == 1 ? 1 : weight.strides.back(), weight.strides.end()[-2]};
}

Status CheckLinearDtypes(const LaunchParam &launch, size_t biasInput, TensorDType outDtype)
{
    if (outDtype != TENSOR_DTYPE_UNDEFINED && !kFloatDtypes.Contains(outDtype)) {
        return InvalidArgument("outDtype is ", outDtype, ", needs ", kFloatDtypes);
    }
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    if (!kFloatDtypes.Contains(weight.dtype) && launch.GetInDesc(X).dtype != TENSOR_DTYPE_FLOAT &&
        launch.GetInDesc(X).dtype != weight.dtype) {
        return ExpectDtype(launch, WEIGHT, "weight", kFloatDtypes);
    }
    const DtypeSet ofX = weight.IsQuantised() ? kFloatDtypes : DtypeSet{TENSOR_DTYPE_FLOAT, weight.dtype};
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, X, "x", ofX));
    return ExpectDtype(launch, biasInput, "bias", {kFloatDtypes, weight.dtype});
}

MatrixProduct LinearProductOf(const LaunchParam &launch)
{
    // Each row of x starts as a product of its own, and simplifying joins those that are evenly spaced.
    const LinearShape shape = LinearShape::Of(launch);
    const TensorDesc &y = launch.GetOutDesc(0);
    const size_t axes = y.Rank() - 1;
    const auto stridesOfRows = [&](const TensorDesc &desc) {
        return Extents({BroadcastStrides(desc, y.Rank()).begin(), axes});
    };
    MatrixProduct product = {.rows = 1,
                             .columns = shape.columns,
                             .depth = shape.depth,
                             .out = {0, shape.yStride},
                             .bias = {0, shape.biasStride},
                             .batch = {.dims = Extents({y.dims.begin(), axes})}};
    product.batch.strides[MatrixProduct::kOut] = stridesOfRows(y);
    if (shape.depth != 0) { // otherwise they have no memory to point into
        product.left = {0, shape.xStride};
        product.right = shape.weight;
        product.batch.strides[MatrixProduct::kLeft] = stridesOfRows(launch.GetInDesc(X));
    }
    return product.Simplified();
}

LinearOperands LinearOperands::Of(const KernelArgs &args, size_t biasInput)
{
    const LaunchParam &launch = args.launch;
    return {.x = args.In(X),
            .weight = args.In(WEIGHT),
            .bias = args.In(biasInput),
            .y = args.Out(0),
            .xDtype = launch.GetInDesc(X).dtype,
            .weightDtype = launch.GetInDesc(WEIGHT).dtype,
            .biasDtype = launch.HasInTensor(biasInput) ? launch.GetInDesc(biasInput).dtype : TENSOR_DTYPE_UNDEFINED,
            .yDtype = launch.GetOutDesc(0).dtype,
            .encoding = InfoOf(launch.GetInDesc(WEIGHT).format).encoding};
}

} // namespace AsdOps::PanelGemm
