#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/linear/dots/tiling/dots_tiling.h"
#include "kernels/linear/linear_kernels.h"
#include "kernels/linear/store_sum.cuh"

namespace AsdOps {
using namespace Mki;
namespace {

using Tiling = LinearDotsTilingData;

// The lanes take turns along the terms, 16 bytes of weights each.
template <class X, class W>
__device__ float AddUp(const LinearShape &shape, const LinearOperands &operands, int64_t row, int64_t column)
{
    constexpr int kTerms = 16 / sizeof(W);
    constexpr int kTermsOfX = 16 / sizeof(X);
    const W *weights = reinterpret_cast<const W *>(operands.weight) + column * shape.weight.column;
    const X *x = static_cast<const X *>(operands.x) + shape.xRows.Offset(row);
    float run = 0;
    float total = 0;
#pragma unroll 2
    for (int64_t term = int64_t{threadIdx.x % kWarpThreads} * kTerms; term < shape.depth;
         term += int64_t{kWarpThreads} * kTerms) {
        const auto weight = LoadOrZero<kTerms>(weights, term, 1, shape.depth - term);
#pragma unroll
        for (int first = 0; first < kTerms; first += kTermsOfX) {
            const auto part =
                LoadOrZero<kTermsOfX>(x, (term + first) * shape.xStride, shape.xStride, shape.depth - term - first);
#pragma unroll
            for (int i = 0; i < kTermsOfX; ++i) {
                run = fmaf(Widen<X>(part.values[i]), Widen<W>(weight.values[first + i]), run);
            }
        }
        CloseRun(run, total);
    }
    return WarpReduce(total, [](float a, float b) { return a + b; });
}

// Neighbouring warps take the rows of one column, so its weights come from memory once.
template <class X, class W>
__global__ void __launch_bounds__(Tiling::kThreads, 1)
    AddUpColumns(const LinearShape shape, const LinearOperands operands)
{
    for (int64_t i = GridThread() / kWarpThreads; i < shape.rows * shape.columns; i += GridThreads() / kWarpThreads) {
        const float sum = AddUp<X, W>(shape, operands, i % shape.rows, i / shape.rows);
        if (threadIdx.x % kWarpThreads == 0) {
            StoreSum(shape, operands, i % shape.rows, i / shape.rows, sum);
        }
    }
}

} // namespace

Status LinearDotsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    const auto operands = LinearOperands::Of(args);
    return WithElementType<kFloatDtypes>(operands.weightDtype, [&]<class W>() {
        return Launch(operands.xDtype == TENSOR_DTYPE_FLOAT ? AddUpColumns<float, W> : AddUpColumns<W, W>,
                      tiling.launch, args, tiling.shape, operands);
    });
}

} // namespace AsdOps
