#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/packed/tiling/packed_tiling.h"
#include "kernels/shared/gemm/cuda/finish.cuh"

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

using PackedTiling = MatMulPackedTilingData;
constexpr int kPacketFloats = PackedTiling::kPacket;
using Floats = Packet<float, kPacketFloats>;

// One thread's share of moving a factor into shared memory, a step at a time. A line is a row of the left factor or a
// column of the right one, and a stage has each term's lines side by side.
template <class T, int Side> class Stager {
public:
    static constexpr int kStep = PackedTiling::StepOf(Side);
    static constexpr int kTermStride = Side + kPacketFloats;

    /// `strides` are those of lines, then terms.
    __device__ Stager(const void *data, int64_t offset, MatrixStrides strides, int64_t lines)
        : data_(static_cast<const T *>(data)), isAlongTerms_(strides.column < strides.row)
    {
        // A packet, and neighbouring threads, lie along the axis with the smaller stride.
        const int first = static_cast<int>(threadIdx.x) * kPacketFloats;
        const int line = isAlongTerms_ ? first / kStep : first % Side;
        term_ = isAlongTerms_ ? first % kStep : first / Side;
        place_ = term_ * kTermStride + line;
        lines_ = static_cast<int>(lines) - line;
        offset_ = offset + strides.Offset(line, term_);
    }

    __device__ void Fetch(MatrixStrides strides, int64_t k, int64_t depth)
    {
        const int64_t terms = depth - k - term_;
        const int64_t available = terms <= 0 || lines_ <= 0 ? 0 : isAlongTerms_ ? terms : lines_;
        fetched_ = LoadOrZero<kPacketFloats>(data_, offset_ + k * strides.column,
                                             isAlongTerms_ ? strides.column : strides.row, available);
    }

    __device__ void Stage(float *stage) const
    {
        Floats wide;
        for (int i = 0; i < kPacketFloats; ++i) {
            wide.values[i] = Widen<T>(fetched_.values[i]);
        }
        wide.Store(stage + place_, isAlongTerms_ ? kTermStride : 1, kPacketFloats);
    }

private:
    const T *data_;
    bool isAlongTerms_;
    int term_;
    int place_;
    int lines_;
    int64_t offset_;
    Packet<T, kPacketFloats> fetched_;
};

// A thread's register block is made of 4 × 4 squares that lie `kSmallTile` apart, so that a warp reads shared memory
// with no bank conflicts.
template <int Side> struct ThreadSums {
    static constexpr int kSquares = Side / PackedTiling::kSmallTile; // each way
    static constexpr int kRows = kSquares * kPacketFloats;
    static constexpr int kPackets = kRows * kSquares;

    Floats blockSums[kRows][kSquares];

    __device__ static int Row(int row)
    {
        return row / kPacketFloats * PackedTiling::kSmallTile +
               static_cast<int>(threadIdx.x) / PackedTiling::kThreadsPerSide * kPacketFloats + row % kPacketFloats;
    }
    __device__ static int Column(int square)
    {
        return square * PackedTiling::kSmallTile +
               static_cast<int>(threadIdx.x) % PackedTiling::kThreadsPerSide * kPacketFloats;
    }
    // The totals are in shared memory because registers are too few. No other thread touches them.
    __device__ static Floats &Total(int packet)
    {
        return DynamicShared<Floats>()[packet * PackedTiling::kThreads + threadIdx.x];
    }

    __device__ void AddTerm(const float *left, const float *right)
    {
        Floats lefts[kSquares];
        Floats rights[kSquares];
#pragma unroll
        for (int square = 0; square < kSquares; ++square) {
            lefts[square] = *reinterpret_cast<const Floats *>(left + Row(square * kPacketFloats));
            rights[square] = *reinterpret_cast<const Floats *>(right + Column(square));
        }
#pragma unroll
        for (int packet = 0; packet < kPackets; ++packet) {
            const int row = packet / kSquares;
            Floats &blockSum = blockSums[row][packet % kSquares];
#pragma unroll
            for (int i = 0; i < kPacketFloats; ++i) {
                blockSum.values[i] = fmaf(lefts[row / kPacketFloats].values[row % kPacketFloats],
                                          rights[packet % kSquares].values[i], blockSum.values[i]);
            }
        }
    }

    __device__ void FlushKBlocks()
    {
#pragma unroll
        for (int packet = 0; packet < kPackets; ++packet) {
            Floats total = Total(packet);
#pragma unroll
            for (int i = 0; i < kPacketFloats; ++i) {
                FlushKBlock(blockSums[packet / kSquares][packet % kSquares].values[i], total.values[i]);
            }
            Total(packet) = total;
        }
    }
};

template <class T, int Side>
__device__ void MultiplyTile(const PackedTiling &tiling, const ProductOperands &operands, int64_t tile)
{
    using Factor = Stager<T, Side>;
    constexpr int kTotals = Side * Side;
    constexpr int kStage = PackedTiling::StageOf(Side);
    const MatrixProduct &product = tiling.product;
    const MatrixStrides rightStrides = product.right.Transposed();
    const OutputBlock block = tiling.tile.Block(product, tile);
    Factor left(operands.left, block.matrices[MatrixProduct::kLeft] + block.row * product.left.row, product.left,
                block.rows);
    Factor right(operands.right, block.matrices[MatrixProduct::kRight] + block.column * product.right.column,
                 rightStrides, block.columns);
    ThreadSums<Side> sums = {};
    for (int packet = 0; packet < sums.kPackets; ++packet) {
        sums.Total(packet) = {};
    }

    // Double buffering: the next step is loaded while this one is multiplied. With two stages, one barrier a step is
    // enough.
    left.Fetch(product.left, 0, product.depth);
    right.Fetch(rightStrides, 0, product.depth);
    for (int64_t k = 0; k < product.depth;) {
        float *stage = DynamicShared<float>() + ((k & Factor::kStep) != 0 ? kTotals + 2 * kStage : kTotals);
        left.Stage(stage);
        right.Stage(stage + kStage);
        __syncthreads();
        k += Factor::kStep;
        left.Fetch(product.left, k, product.depth);
        right.Fetch(rightStrides, k, product.depth);
#pragma unroll
        for (int term = 0; term < Factor::kStep; ++term) {
            sums.AddTerm(stage + term * Factor::kTermStride, stage + kStage + term * Factor::kTermStride);
        }
        if (k % kTermsPerKBlock == 0 || k >= product.depth) {
            sums.FlushKBlocks();
        }
    }
    __syncthreads(); // the next tile starts on the first stage
}

template <class T, int Side>
__global__ void __launch_bounds__(PackedTiling::kThreads)
    PackedGemmKernel(const PackedTiling tiling, const ProductOperands operands)
{
    using Sums = ThreadSums<Side>;
    for (int64_t tile = blockIdx.x; tile < tiling.tiles; tile += gridDim.x) {
        MultiplyTile<T, Side>(tiling, operands, tile);
        const OutputBlock block = tiling.tile.Block(tiling.product, tile);
#pragma unroll 1
        for (int packet = 0; packet < Sums::kPackets; ++packet) {
            Finish(tiling.product, operands, block.matrices, block.row + Sums::Row(packet / Sums::kSquares),
                   block.column + Sums::Column(packet % Sums::kSquares), Sums::Total(packet));
        }
    }
}

} // namespace

Status MatMulPackedOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<PackedTiling>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    return WithElementType<kFloatDtypes>(operands.factorDtype, [&]<class T>() {
        const bool isLarge = tiling.tile.rows == PackedTiling::kLargeTile;
        return Launch(isLarge ? PackedGemmKernel<T, PackedTiling::kLargeTile>
                              : PackedGemmKernel<T, PackedTiling::kSmallTile>,
                      tiling.launch, args, tiling, operands);
    });
}

} // namespace AsdOps::MatMulOp
