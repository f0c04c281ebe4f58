#pragma once

// A multistage tensor-core GEMM with split-K. For its tile of the output and its split of K, a block does this:
//
//     start the cp.async of the first stages − 1 steps, of 64 terms each, into shared memory
//     for each K block of 1,024 terms:
//         for each step:
//             wait for that step, and meet at a barrier
//             start copying a further step into the stage that has just been used up
//             each warp: register block += left × right, with ldmatrix and mma.sync
//         totals += register block, which keeps only the rounding error
//     without split-K: add the bias, and round the totals into the output
//     with split-K: store them as partial sums, which `SplitKReduceKernel` adds in order
//
// A grouped product takes its tiles of rows from a table, each with a matrix of its own, and always stores partial
// sums.

#include "kernels/shared/gemm/cuda/finish.cuh"
#include "kernels/shared/gemm/cuda/float_factor.cuh"

namespace AsdOps::Gemm::Pipelined {

using Tiling = TensorCoreGemmTilingData;
using SumPacket = Packet<float, Tiling::kPacket>;
inline constexpr int kStepTerms = Tiling::kStepTerms;
inline constexpr int kTileColumns = Tiling::kTileColumns;

struct BlockWork {
    int64_t number;
    int64_t matrix;
    int64_t split;
    int64_t firstRow;
    int64_t firstColumn;
    int rows;
    int columns;

    // Neighbouring blocks share their weights.
    __device__ static BlockWork Of(const Tiling &tiling, const RowTile *rowTiles, int64_t number)
    {
        const int64_t firstColumn = number / tiling.tilesDown % tiling.tilesAcross * kTileColumns;
        const int64_t part = number / tiling.tilesDown / tiling.tilesAcross;
        const int64_t firstRow = number % tiling.tilesDown * tiling.variant.tileRows;
        const RowTile tile = rowTiles != nullptr
                                 ? rowTiles[number % tiling.tilesDown]
                                 : RowTile{part / tiling.splits, firstRow,
                                           min(tiling.product.rows - firstRow, int64_t{tiling.variant.tileRows})};
        return {number,
                tile.matrix,
                part % tiling.splits,
                tile.firstRow,
                firstColumn,
                static_cast<int>(tile.rows),
                static_cast<int>(min(tiling.product.columns - firstColumn, int64_t{kTileColumns}))};
    }
};

__device__ inline int64_t PartialOffset(const Tiling &tiling, int64_t matrix, int64_t split, int64_t row,
                                        int64_t column)
{
    return ((matrix * tiling.splits + split) * tiling.product.rows + row) * tiling.partialStride + column;
}

// The sums of a tile lie in shared memory with this stride, which spreads a warp's rows over the banks.
inline constexpr int kSumStride = kTileColumns + 8;

template <class T, int TileRows, class RightFactor> class Pipeline {
public:
    using LeftFactor = FloatFactor<T, TileRows, Tiling::Threads(TileRows), true>;

    __device__ Pipeline(const LeftFactor &left, const RightFactor &right, const BlockWork &work, int stages)
        : left_(left), right_(right), stages_(stages), hasSums_(WarpRow() < work.rows && WarpColumn() < work.columns)
    {
    }

    /// Runs the main loop over K, and leaves the tile's sums in shared memory.
    __device__ void MainLoop(int64_t terms)
    {
        const bool canFetchWhole = left_.CanFetchWhole() && right_.CanFetchWhole();
        int64_t unfetched = terms;
        for (int stage = 0; stage + 1 < stages_; ++stage, unfetched -= kStepTerms) {
            FetchPart(unfetched);
        }
        for (int64_t first = 0; first < terms; first += kKBlockTerms) {
            const auto steps = static_cast<int>(CeilDiv(min(terms - first, int64_t{kKBlockTerms}), kStepTerms));
            const auto whole =
                static_cast<int>(canFetchWhole ? min(max(unfetched, int64_t{0}) / kStepTerms, int64_t{steps}) : 0);
#pragma unroll 1
            for (int step = 0; step < whole; ++step) {
                Step([&] { FetchWhole(); });
            }
            unfetched -= int64_t{whole} * kStepTerms;
#pragma unroll 1
            for (int step = whole; step < steps; ++step, unfetched -= kStepTerms) {
                Step([&] { FetchPart(unfetched); });
            }
            ForEachSum([&](int down, int across, int i) {
                FlushKBlock(blockSums_[down][across].values[i], totals_[down][across].values[i]);
            });
        }
        __syncthreads(); // the stages have been read
        ForEachSum([&](int down, int across, int i) {
            constexpr bool kIsTransposed = RightFactor::kIsQuantised;
            const int row = WarpRow() + down * kMmaSide + (kIsTransposed ? MmaSums::Column(i) : MmaSums::Row(i));
            const int column =
                WarpColumn() + across * kMmaSide + (kIsTransposed ? MmaSums::Row(i) : MmaSums::Column(i));
            DynamicShared<float>()[row * kSumStride + column] = totals_[down][across].values[i];
        });
        __syncthreads();
    }

private:
    // Tensor cores truncate, so every 16 terms cost an accumulator up to one unit in its last place. A K block bounds
    // that error.
    static constexpr int kKBlockTerms = 1024;
    static constexpr int kWarpRows = TileRows / Tiling::WarpsDown(TileRows);
    static constexpr int kWarpColumns = kTileColumns / Tiling::kWarpsAcross;
    static constexpr int kDown = kWarpRows / kMmaSide;
    static constexpr int kAcross = kWarpColumns / kMmaSide;
    static constexpr int kStageBytes = LeftFactor::kStageBytes + RightFactor::kStageBytes;
    static_assert(kStageBytes <= Tiling::StageBytes(TileRows) &&
                  sizeof(float) * TileRows * kSumStride <= size_t{3} * Tiling::StageBytes(TileRows));

    __device__ static int Warp() { return static_cast<int>(threadIdx.x / kWarpThreads); }
    __device__ static int WarpRow() { return Warp() / Tiling::kWarpsAcross * kWarpRows; }
    __device__ static int WarpColumn() { return Warp() % Tiling::kWarpsAcross * kWarpColumns; }

    template <class Visit> __device__ static void ForEachSum(const Visit &visit)
    {
#pragma unroll
        for (int i = 0; i < kDown * kAcross * MmaSums::kCount; ++i) {
            visit(i / MmaSums::kCount / kAcross, i / MmaSums::kCount % kAcross, i % MmaSums::kCount);
        }
    }

    // The stages form a ring buffer.
    __device__ std::byte *TakeStage(int &offset) const
    {
        std::byte *stage = DynamicShared<std::byte>() + offset;
        offset = offset + kStageBytes == stages_ * kStageBytes ? 0 : offset + kStageBytes;
        return stage;
    }

    __device__ void FetchWhole()
    {
        std::byte *stage = TakeStage(fetchedInto_);
        left_.FetchWhole(stage);
        right_.FetchWhole(stage + LeftFactor::kStageBytes);
        CommitCopies();
    }

    // Past the end it commits an empty group, so that every step waits for the same number of groups.
    __device__ void FetchPart(int64_t unfetched)
    {
        if (unfetched > 0) {
            const auto terms = static_cast<int>(min(unfetched, int64_t{kStepTerms}));
            std::byte *stage = TakeStage(fetchedInto_);
            left_.FetchPart(stage, terms);
            right_.FetchPart(stage + LeftFactor::kStageBytes, terms);
        }
        CommitCopies();
    }

    template <class Fetch> __device__ void Step(const Fetch &fetch)
    {
        if (stages_ == 3) {
            WaitForCopies<1>();
        } else {
            WaitForCopies<2>();
        }
        __syncthreads();
        fetch();
        std::byte *stage = TakeStage(readFrom_);
        if (TileRows == kMmaSide || hasSums_) { // the shortest tile waits for memory either way
            if constexpr (RightFactor::kIsQuantised) {
                right_.Multiply(stage + LeftFactor::kStageBytes, WarpColumn(), LeftFactor::MatrixIn(stage), WarpRow(),
                                blockSums_);
            } else {
                Multiply(stage);
            }
        }
    }

    __device__ void Multiply(std::byte *stage)
    {
#pragma unroll
        for (int term = 0; term < kStepTerms; term += kMmaSide) {
            MmaRight<T> rights[kAcross];
#pragma unroll
            for (int across = 0; across < kAcross; ++across) {
                rights[across] = right_.Right(stage + LeftFactor::kStageBytes, WarpColumn() + across * kMmaSide, term);
            }
#pragma unroll
            for (int down = 0; down < kDown; ++down) {
                const MmaLeft<T> left = left_.Left(stage, WarpRow() + down * kMmaSide, term);
#pragma unroll
                for (int across = 0; across < kAcross; ++across) {
                    MmaAdd(left, rights[across], blockSums_[down][across]);
                }
            }
        }
    }

    LeftFactor left_;
    RightFactor right_;
    int stages_;
    bool hasSums_;
    int fetchedInto_ = 0;
    int readFrom_ = 0;
    MmaSums blockSums_[kDown][kAcross];
    MmaSums totals_[kDown][kAcross];
};

// The epilogue stores from shared memory, so that neighbouring threads write neighbouring elements.
__device__ inline void StoreTile(const Tiling &tiling, const ProductOperands &operands, const BlockWork &work,
                                 float *partials)
{
    constexpr int kPacketsPerRow = kTileColumns / Tiling::kPacket;
    const Offsets matrices = tiling.product.BatchOffsets(work.matrix);
    const int column = static_cast<int>(threadIdx.x % kPacketsPerRow) * Tiling::kPacket;
#pragma unroll 1
    for (auto row = static_cast<int>(threadIdx.x / kPacketsPerRow); row < work.rows && column < work.columns;
         row += static_cast<int>(blockDim.x / kPacketsPerRow)) {
        const auto sums = SumPacket::LoadAligned(&DynamicShared<float>()[row * kSumStride + column]);
        if (tiling.splits == 1 && operands.rowTiles == nullptr) {
            Finish(tiling.product, operands, matrices, work.firstRow + row, work.firstColumn + column, sums);
        } else {
            const int64_t matrix = operands.rowTiles == nullptr ? work.matrix : 0;
            const int64_t at =
                PartialOffset(tiling, matrix, work.split, work.firstRow + row, work.firstColumn + column);
            sums.Store(partials + at, 1, Tiling::kPacket);
        }
    }
}

template <class T, int TileRows, class RightFactor>
__global__ void __launch_bounds__(Tiling::Threads(TileRows), 1)
    GemmKernel(const __grid_constant__ Tiling tiling, const ProductOperands operands,
               const __grid_constant__ typename RightFactor::Format format, float *partials)
{
    const MatrixProduct &product = tiling.product;
    const int64_t count = tiling.matrices * tiling.splits * tiling.tilesAcross * tiling.tilesDown;
    __shared__ BlockWork work; // in registers, it would be spilled during the products
    for (int64_t number = blockIdx.x; number < count; number = work.number + gridDim.x) {
        __syncthreads(); // the previous tile is done with the memory
        if (threadIdx.x == 0) {
            work = BlockWork::Of(tiling, operands.rowTiles, number);
        }
        __syncthreads();
        if (work.rows == 0) {
            continue;
        }
        const Offsets matrices = product.BatchOffsets(work.matrix);
        const int64_t first = work.split * tiling.termsPerSplit;
        const int64_t inLeft = matrices[MatrixProduct::kLeft] + product.left.Offset(work.firstRow, first);
        const auto right = RightFactor::Of(format, operands.right, matrices[MatrixProduct::kRight], product.right,
                                           first, work.firstColumn, work.columns);
        Pipeline<T, TileRows, RightFactor>({operands.left, inLeft, product.left, work.rows}, right, work,
                                           tiling.variant.stages)
            .MainLoop(min(product.depth - first, tiling.termsPerSplit));
        StoreTile(tiling, operands, work, partials);
    }
}

} // namespace AsdOps::Gemm::Pipelined
