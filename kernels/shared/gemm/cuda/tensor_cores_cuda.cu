#include "kernels/shared/gemm/cuda/pipelined_gemm.cuh"

namespace AsdOps::Gemm {
using namespace Mki;
using namespace Pipelined;
namespace {

__global__ void SplitKReduceKernel(const __grid_constant__ Tiling tiling, const ProductOperands operands,
                                   const float *partials)
{
    const MatrixProduct &product = tiling.product;
    const int64_t number = GridThread() * Tiling::kPacket;
    const int64_t column = number % tiling.partialStride;
    const int64_t row = number / tiling.partialStride % product.rows;
    const int64_t matrix = number / tiling.partialStride / product.rows;
    if (matrix >= tiling.matrices) {
        return;
    }
    SumPacket sums = {};
#pragma unroll 8
    for (int64_t split = 0; split < tiling.splits; ++split) {
        const auto part = SumPacket::LoadAligned(partials + PartialOffset(tiling, matrix, split, row, column));
#pragma unroll
        for (int i = 0; i < Tiling::kPacket; ++i) {
            sums.values[i] += part.values[i];
        }
    }
    Finish(product, operands, product.BatchOffsets(matrix), row, column, sums);
}

template <class T, int TileRows, bool IsRightAlongTerms>
constexpr auto kFloatGemmKernel =
    GemmKernel<T, TileRows, FloatFactor<T, kTileColumns, Tiling::Threads(TileRows), IsRightAlongTerms>>;

template <class T, bool IsRightAlongTerms> auto GemmKernelOf(int tileRows)
{
    return tileRows == 16   ? kFloatGemmKernel<T, 16, IsRightAlongTerms>
           : tileRows == 64 ? kFloatGemmKernel<T, 64, IsRightAlongTerms>
                            : kFloatGemmKernel<T, Tiling::kTallestTile, IsRightAlongTerms>;
}

} // namespace

Status LaunchFloatGemm(const KernelArgs &args, const Tiling &tiling, const ProductOperands &operands, float *partials)
{
    const int rows = tiling.variant.tileRows;
    const auto kernelOf = [&]<class T>() {
        return tiling.product.right.row == 1 ? GemmKernelOf<T, true>(rows) : GemmKernelOf<T, false>(rows);
    };
    const auto kernel =
        operands.factorDtype == TENSOR_DTYPE_FLOAT16 ? kernelOf.operator()<fp16_t>() : kernelOf.operator()<bf16_t>();
    return Launch(kernel, tiling.launch, args, tiling, operands, {}, partials);
}

Status LaunchSplitKReduce(const KernelArgs &args, const Tiling &tiling, const ProductOperands &operands,
                          const float *partials)
{
    return Launch(SplitKReduceKernel, tiling.addSplits, args, tiling, operands, partials);
}

Status TensorCoreGemmOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    MKI_RETURN_IF_ERROR(LaunchFloatGemm(args, tiling, operands, args.Scratch<float>()));
    return LaunchSplitKReduce(args, tiling, operands, args.Scratch<float>());
}

} // namespace AsdOps::Gemm
