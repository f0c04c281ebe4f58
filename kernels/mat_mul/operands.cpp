#include "kernels/mat_mul/operands.h"

#include "asdops/params/mat_mul.h"

namespace AsdOps::MatMulOp {
using namespace Mki;

MatrixProduct ProductOf(const LaunchParam &launch)
{
    const auto &param = launch.GetParam<OpParam::MatMul>();
    const TensorDesc &a = launch.GetInDesc(A);
    const TensorDesc &y = launch.GetOutDesc(0);
    const size_t rank = y.Rank();
    MatrixProduct product = {.rows = y.dims[rank - 2],
                             .columns = y.dims[rank - 1],
                             .depth = a.dims[a.Rank() - (param.transposeA ? 2 : 1)],
                             .batch = {.dims = Extents({y.dims.begin(), rank - 2})}};
    const auto place = [&](size_t operand, const TensorDesc &desc, bool isTransposed) {
        const Extents strides = BroadcastStrides(desc, rank);
        product.batch.strides[operand] = Extents({strides.begin(), rank - 2});
        const MatrixStrides given = {strides[rank - 2], strides[rank - 1]};
        return isTransposed ? given.Transposed() : given;
    };
    product.out = place(MatrixProduct::kOut, y, false);
    if (product.depth != 0) { // otherwise they have no memory to point into
        product.left = place(MatrixProduct::kLeft, a, param.transposeA);
        product.right = place(MatrixProduct::kRight, launch.GetInDesc(B), param.transposeB);
    }
    if (launch.HasInTensor(BIAS)) {
        product.bias = place(MatrixProduct::kBias, launch.GetInDesc(BIAS), false);
    }
    return product.Simplified();
}

MatrixProduct ProductWithFewestRows(const Mki::LaunchParam &launch)
{
    const MatrixProduct product = ProductOf(launch);
    return product.columns < product.rows ? product.Transposed() : product;
}

} // namespace AsdOps::MatMulOp
