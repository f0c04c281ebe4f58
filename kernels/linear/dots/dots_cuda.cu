#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/linear/dots/tiling/dots_tiling.h"
#include "kernels/shared/panel_gemm/cuda/store_sum.cuh"

namespace AsdOps::LinearOp {
using namespace Mki;
namespace {

using DotsTiling = LinearDotsTilingData;

// The terms that go with 16 bytes of weights.
template <class X, class W> struct Terms {
    static constexpr int kCount = 16 / sizeof(W);
    static constexpr int kPerPacketOfX = 16 / sizeof(X);
    static constexpr int kPacketsOfX = kCount / kPerPacketOfX;

    Packet<W, kCount> weights;
    Packet<X, kPerPacketOfX> x[kPacketsOfX];

    __device__ static Terms LoadAligned(const W *weights, const X *x, int64_t term)
    {
        Terms terms = {.weights = Packet<W, kCount>::LoadAligned(weights + term), .x = {}};
#pragma unroll
        for (int i = 0; i < kPacketsOfX; ++i) {
            terms.x[i] = Packet<X, kPerPacketOfX>::LoadAligned(x + term + i * kPerPacketOfX);
        }
        return terms;
    }

    __device__ static Terms Load(const W *weights, const X *x, int64_t term, const LinearShape &shape)
    {
        Terms terms = {.weights = LoadOrZero<kCount>(weights, term, 1, shape.depth - term), .x = {}};
#pragma unroll
        for (int i = 0; i < kPacketsOfX; ++i, term += kPerPacketOfX) {
            terms.x[i] = LoadOrZero<kPerPacketOfX>(x, term * shape.xStride, shape.xStride, shape.depth - term);
        }
        return terms;
    }

    __device__ void AddTo(float &sum) const
    {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
            sum = fmaf(Widen<X>(x[i / kPerPacketOfX].values[i % kPerPacketOfX]), Widen<W>(weights.values[i]), sum);
        }
    }
};

// A warp computes one dot product, with its lanes interleaved along K. Both loops add in the same order, so the bits do
// not depend on alignment.
template <class X, class W>
__device__ float WarpDot(const LinearShape &shape, const LinearOperands &operands, int64_t row, int64_t column)
{
    using Step = Terms<X, W>;
    constexpr int kInFlight = 4; // a lane has this many loads in flight, to hide memory latency
    constexpr int64_t kWarpTerms = int64_t{kWarpThreads} * Step::kCount;
    const W *weights = reinterpret_cast<const W *>(operands.weight) + column * shape.weight.column;
    const X *x = static_cast<const X *>(operands.x) + shape.xRows.Offset(row);
    const bool isAligned =
        shape.xStride == 1 && (reinterpret_cast<uintptr_t>(weights) | reinterpret_cast<uintptr_t>(x)) % 16 == 0;
    float blockSum = 0;
    float total = 0;
    int64_t term = int64_t{threadIdx.x % kWarpThreads} * Step::kCount;
#pragma unroll 1
    for (; isAligned && term + (kInFlight - 1) * kWarpTerms + Step::kCount <= shape.depth;
         term += kInFlight * kWarpTerms) {
        Step steps[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
            steps[i] = Step::LoadAligned(weights, x, term + i * kWarpTerms);
        }
#pragma unroll
        for (const Step &step : steps) {
            step.AddTo(blockSum);
            FlushKBlock(blockSum, total);
        }
    }
#pragma unroll 1
    for (; term < shape.depth; term += kWarpTerms) {
        Step::Load(weights, x, term, shape).AddTo(blockSum);
        FlushKBlock(blockSum, total);
    }
    return WarpReduce(total, [](float a, float b) { return a + b; });
}

// Neighbouring warps take the rows of one column, so its weights come from memory once.
template <class X, class W>
__global__ void __launch_bounds__(DotsTiling::kThreads, 1)
    GemvKernel(const LinearShape shape, const LinearOperands operands)
{
    for (int64_t i = GridThread() / kWarpThreads; i < shape.rows * shape.columns; i += GridThreads() / kWarpThreads) {
        const float sum = WarpDot<X, W>(shape, operands, i % shape.rows, i / shape.rows);
        if (threadIdx.x % kWarpThreads == 0) {
            StoreSum(shape, operands, i % shape.rows, i / shape.rows, sum);
        }
    }
}

} // namespace

Status LinearDotsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<DotsTiling>();
    const auto operands = LinearOperands::Of(args);
    return WithElementType<kFloatDtypes>(operands.weightDtype, [&]<class W>() {
        return Launch(operands.xDtype == TENSOR_DTYPE_FLOAT ? GemvKernel<float, W> : GemvKernel<W, W>, tiling.launch,
                      args, tiling.shape, operands);
    });
}

} // namespace AsdOps::LinearOp
