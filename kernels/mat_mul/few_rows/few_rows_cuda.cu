#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/mat_mul/few_rows/tiling/few_rows_tiling.h"
#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/shared/gemm/cuda/finish.cuh"

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

using FewRowsTiling = MatMulFewRowsTilingData;
constexpr int kRows = FewRowsTiling::kRowsAtOnce;
constexpr int kLoadsInFlight = 4; // of each thread, to hide the latency of memory
constexpr int kStepsPerKBlock = 8;

template <class T> constexpr int kPacket = kPacketBytes / sizeof(T);

template <class T> struct Factors {
    const T *left;
    const T *right;

    __device__ Factors(const MatrixProduct &product, const ProductOperands &operands, const OutputBlock &block)
        : left(static_cast<const T *>(operands.left) + block.matrices[MatrixProduct::kLeft] +
               block.row * product.left.row),
          right(static_cast<const T *>(operands.right) + block.matrices[MatrixProduct::kRight] +
                block.column * product.right.column)
    {
    }
};

template <int Count> struct Sums {
    float blockSums[Count] = {};
    float totals[Count] = {};

    __device__ void FlushKBlocks()
    {
#pragma unroll
        for (int i = 0; i < Count; ++i) {
            FlushKBlock(blockSums[i], totals[i]);
        }
    }
};

// This lane's part of the dot products of one column.
template <class T> __device__ Sums<kRows> DotsOfLane(const MatrixProduct &product, Factors<T> factors, int64_t rows)
{
    constexpr int kApart = kWarpThreads * kPacket<T>;
    Sums<kRows> sums;
    int steps = 0;
    for (int64_t first = int64_t{threadIdx.x % kWarpThreads} * kPacket<T>; first < product.depth;
         first += int64_t{kLoadsInFlight} * kApart) {
        Packet<T, kPacket<T>> rights[kLoadsInFlight];
#pragma unroll
        for (int64_t load = 0; load < kLoadsInFlight; ++load) {
            const int64_t k = first + load * kApart;
            rights[load] = LoadOrZero<kPacket<T>>(factors.right, k, 1, product.depth - k);
        }
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
#pragma unroll
            for (int64_t load = 0; load < kLoadsInFlight && row < rows; ++load) {
                const int64_t k = first + load * kApart;
                const auto lefts =
                    LoadOrZero<kPacket<T>>(factors.left, product.left.row * row + k, 1, product.depth - k);
                for (int i = 0; i < kPacket<T>; ++i) {
                    sums.blockSums[row] =
                        fmaf(Widen<T>(lefts.values[i]), Widen<T>(rights[load].values[i]), sums.blockSums[row]);
                }
            }
        }
        if (++steps % kStepsPerKBlock == 0) {
            sums.FlushKBlocks();
        }
    }
    sums.FlushKBlocks();
    return sums;
}

template <class T> __global__ void DotGemvKernel(const FewRowsTiling tiling, const ProductOperands operands)
{
    const MatrixProduct &product = tiling.product;
    const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
    for (int64_t tile = GridThread() / kWarpThreads; tile < tiling.tiles; tile += GridThreads() / kWarpThreads) {
        const OutputBlock block = tiling.tile.Block(product, tile);
        const Sums<kRows> sums = DotsOfLane<T>(product, {product, operands, block}, block.rows);
        float ofLane = 0; // lane r stores row r
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            if (row < block.rows) {
                const float dot = WarpReduce(sums.totals[row], [](float a, float b) { return a + b; });
                ofLane = lane == row ? dot : ofLane;
            }
        }
        if (lane < block.rows) {
            Finish<1>(product, operands, block.matrices, block.row + lane, block.column, {{ofLane}});
        }
    }
}

// This thread's part of the sums of one packet of columns, for each row.
template <class T>
__device__ Sums<kRows * kPacket<T>> ScaledRowsOfThread(const MatrixProduct &product, Factors<T> factors,
                                                       const OutputBlock &block)
{
    const int64_t column = int64_t{threadIdx.x % FewRowsTiling::kThreadsAcross} * kPacket<T>;
    const int64_t apart = blockDim.x / FewRowsTiling::kThreadsAcross;
    Sums<kRows * kPacket<T>> sums;
    int steps = 0;
    for (int64_t first = threadIdx.x / FewRowsTiling::kThreadsAcross; first < product.depth;
         first += kLoadsInFlight * apart) {
        Packet<T, kPacket<T>> rights[kLoadsInFlight];
#pragma unroll
        for (int load = 0; load < kLoadsInFlight; ++load) {
            const int64_t k = first + load * apart;
            rights[load] = LoadOrZero<kPacket<T>>(factors.right, k * product.right.row + column, 1,
                                                  k < product.depth ? block.columns - column : 0);
        }
#pragma unroll
        for (int each = 0; each < kLoadsInFlight * kRows; ++each) {
            const int row = each % kRows;
            const int64_t k = first + each / kRows * apart;
            if (row < block.rows && k < product.depth) {
                const float factor = Widen<T>(factors.left[product.left.Offset(row, k)]);
                float *blockSums = sums.blockSums + row * kPacket<T>;
                for (int i = 0; i < kPacket<T>; ++i) {
                    blockSums[i] = fmaf(factor, Widen<T>(rights[each / kRows].values[i]), blockSums[i]);
                }
            }
        }
        if (++steps % kStepsPerKBlock == 0) {
            sums.FlushKBlocks();
        }
    }
    sums.FlushKBlocks();
    return sums;
}

template <class T>
__global__ void __launch_bounds__(FewRowsTiling::kMaxThreads)
    AxpyGemvKernel(const FewRowsTiling tiling, const ProductOperands operands)
{
    constexpr int kColumns = FewRowsTiling::kThreadsAcross * kPacket<T>;
    constexpr int kSums = kRows * kColumns;
    const MatrixProduct &product = tiling.product;
    const auto thread = static_cast<int>(threadIdx.x);
    const int lane = thread % kWarpThreads;
    auto *ofWarps = DynamicShared<float>();
    for (int64_t tile = blockIdx.x; tile < tiling.tiles; tile += gridDim.x) {
        const OutputBlock block = tiling.tile.Block(product, tile);
        const auto sums = ScaledRowsOfThread<T>(product, {product, operands, block}, block);
#pragma unroll
        for (int i = 0; i < kRows * kPacket<T>; ++i) {
            float sum = sums.totals[i];
            for (int distance = FewRowsTiling::kThreadsAcross; distance < kWarpThreads && i / kPacket<T> < block.rows;
                 distance *= 2) {
                sum += __shfl_xor_sync(~0U, sum, distance);
            }
            if (lane < FewRowsTiling::kThreadsAcross) {
                ofWarps[thread / kWarpThreads * kSums + i / kPacket<T> * kColumns + lane * kPacket<T> +
                        i % kPacket<T>] = sum;
            }
        }
        __syncthreads();
        for (int place = thread; place < kSums; place += static_cast<int>(blockDim.x)) {
            float sum = 0;
            for (unsigned warp = 0; warp < blockDim.x / kWarpThreads; ++warp) {
                sum += ofWarps[warp * kSums + place];
            }
            Finish<1>(product, operands, block.matrices, block.row + place / kColumns, block.column + place % kColumns,
                      {{sum}});
        }
        __syncthreads();
    }
}

} // namespace

Status MatMulFewRowsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<FewRowsTiling>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    return WithElementType<kFloatDtypes>(operands.factorDtype, [&]<class T>() {
        return Launch(tiling.takesDots ? DotGemvKernel<T> : AxpyGemvKernel<T>, tiling.launch, args, tiling, operands);
    });
}

} // namespace AsdOps::MatMulOp
