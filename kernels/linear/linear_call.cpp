#include "kernels/linear/linear_call.h"

#include "mki/formats/packed_layout.h"

namespace AsdOps::LinearOp {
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
    const int64_t rowOfWeight = weight.IsPacked() ? PackedLayout::Of(weight).RowStride() : weight.dims[1];
    return {.rows = RowsOf(launch),
            .columns = weight.dims[0],
            .depth = weight.dims[1],
            .xRows = FlatView::Of(x, 0, x.Rank() - 1),
            .yRows = FlatView::Of(y, 0, y.Rank() - 1),
            .xStride = innermost(x),
            .yStride = innermost(y),
            .biasStride = launch.HasInTensor(BIAS) ? innermost(launch.GetInDesc(BIAS)) : 0,
            .weight = {innermost(weight), weight.strides.empty() ? rowOfWeight : weight.strides[0]}};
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

LinearOperands LinearOperands::Of(const KernelArgs &args)
{
    const LaunchParam &launch = args.launch;
    return {.x = args.In(X),
            .weight = args.In(WEIGHT),
            .bias = args.In(BIAS),
            .y = args.Out(0),
            .xDtype = launch.GetInDesc(X).dtype,
            .weightDtype = launch.GetInDesc(WEIGHT).dtype,
            .biasDtype = launch.HasInTensor(BIAS) ? launch.GetInDesc(BIAS).dtype : TENSOR_DTYPE_UNDEFINED,
            .yDtype = launch.GetOutDesc(0).dtype,
            .encoding = InfoOf(launch.GetInDesc(WEIGHT).format).encoding};
}

} // namespace AsdOps::LinearOp
