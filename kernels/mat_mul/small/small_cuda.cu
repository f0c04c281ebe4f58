#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/small/tiling/small_tiling.h"
#include "kernels/shared/gemm/cuda/finish.cuh"

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

using SmallTiling = MatMulSmallTilingData;

// The threads of a warp share a few matrices, which they therefore find in the L1 cache.
template <class T> __global__ void SmallGemmKernel(const SmallTiling tiling, const ProductOperands operands)
{
    const MatrixProduct &product = tiling.product;
    for (int64_t index = GridThread(); index < tiling.sums; index += GridThreads()) {
        const Offsets matrices = product.BatchOffsets(index / product.columns / product.rows);
        const int64_t row = index / product.columns % product.rows;
        const int64_t column = index % product.columns;
        const T *left = static_cast<const T *>(operands.left) + matrices[MatrixProduct::kLeft];
        const T *right = static_cast<const T *>(operands.right) + matrices[MatrixProduct::kRight];
        float sum = 0;
        for (int k = 0; k < product.depth; ++k) {
            sum = fmaf(Widen<T>(left[product.left.Offset(row, k)]), Widen<T>(right[product.right.Offset(k, column)]),
                       sum);
        }
        Finish<1>(product, operands, matrices, row, column, {{sum}});
    }
}

} // namespace

Status MatMulSmallOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<SmallTiling>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    return WithElementType<kFloatDtypes>(operands.factorDtype, [&]<class T>() {
        return Launch(SmallGemmKernel<T>, tiling.launch, args, tiling, operands);
    });
}

} // namespace AsdOps::MatMulOp
