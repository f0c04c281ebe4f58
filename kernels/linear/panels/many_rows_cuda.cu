// A block adds up a square of y, from a step of x and of the weight in shared memory. Both are held there in x's dtype,
// so a 16-bit x runs on tensor cores. Codes are exact in any float, and are scaled once a step has been added.
#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/common/cuda/mma.cuh"
#include "kernels/linear/linear_kernels.h"
#include "kernels/linear/panels/pieces.cuh"
#include "kernels/linear/store_sum.cuh"

namespace AsdOps::LinearOp {
using namespace Mki;
namespace {

using PanelsTiling = LinearPanelsTilingData;
constexpr int kSide = PanelsTiling::kGpuTile;
constexpr int kStep = PackedLayout::kQuantisedChunk;
constexpr int kWarpTiles = 2; // each way, and so are the warps of a block
static_assert(PanelsTiling::kTileThreads * kPieceTerms == kSide * kStep && kSide == 2 * kWarpTiles * kMmaSide);

template <class OfX> struct Stage {
    static constexpr int kPacket = 16 / sizeof(OfX);
    static constexpr int kStride = kStep + kPacket; // so that lines share no banks

    alignas(16) OfX x[kSide * kStride];
    alignas(16) OfX weights[kSide * kStride];
    float scales[kSide];

    // Each thread fills a piece of one line: a row of x, or a column of the weight.
    __device__ static int Line() { return static_cast<int>(threadIdx.x) % kSide; }
    __device__ static int Term() { return static_cast<int>(threadIdx.x) / kSide * kPieceTerms; }
    __device__ static void Put(const Piece &piece, OfX *lines)
    {
#pragma unroll
        for (int first = 0; first < kPieceTerms; first += kPacket) {
            Packet<OfX, kPacket> packet;
#pragma unroll
            for (int i = 0; i < kPacket; ++i) {
                packet.values[i] = Narrow<OfX>(piece.values[first + i]);
            }
            packet.Store(lines + Line() * kStride + Term() + first, 1, kPacket);
        }
    }
};

// From floats with strides, with zeros past the `available` terms.
template <class T> __device__ Piece ReadPlainPiece(const void *data, int64_t offset, int64_t stride, int64_t available)
{
    constexpr int kPacket = 16 / sizeof(T);
    Piece piece = {.values = {}, .scale = 1};
#pragma unroll
    for (int first = 0; first < kPieceTerms; first += kPacket) {
        const auto packet =
            LoadOrZero<kPacket>(static_cast<const T *>(data), offset + first * stride, stride, available - first);
#pragma unroll
        for (int i = 0; i < kPacket; ++i) {
            piece.values[first + i] = Widen<T>(packet.values[i]);
        }
    }
    return piece;
}

__device__ Piece ReadWeights(const PanelsTiling &tiling, const LinearOperands &operands, TensorFormat format,
                             int64_t column, int64_t term)
{
    const LinearShape &shape = tiling.shape;
    Piece piece = {.values = {}, .scale = 1};
    if (column >= shape.columns || term >= shape.depth) {
        return piece;
    }
    if (VisitQuantised(format,
                       [&]<class Held>() { piece = ReadPiece<Held>(tiling.layout, operands.weight, column, term); })) {
        return piece;
    }
    VisitFloatDtype(operands.weightDtype, [&]<class T>() {
        piece =
            ReadPlainPiece<T>(operands.weight, shape.weight.Offset(term, column), shape.weight.row, shape.depth - term);
    });
    return piece;
}

// A warp's quarter of the square.
struct WarpSums {
    MmaSums tiles[kWarpTiles * kWarpTiles];

    __device__ static int FirstRow(int tile)
    {
        return (static_cast<int>(threadIdx.x) / kWarpThreads / 2 * kWarpTiles + tile / kWarpTiles) * kMmaSide;
    }
    __device__ static int FirstColumn(int tile)
    {
        return (static_cast<int>(threadIdx.x) / kWarpThreads % 2 * kWarpTiles + tile % kWarpTiles) * kMmaSide;
    }

    /// Calls `visit(tile, i)` for each of this lane's sums.
    template <class Visit> __device__ static void ForEach(const Visit &visit)
    {
#pragma unroll
        for (int i = 0; i < kWarpTiles * kWarpTiles * MmaSums::kCount; ++i) {
            visit(i / MmaSums::kCount, i % MmaSums::kCount);
        }
    }

    template <class OfX> __device__ void Add(const Stage<OfX> &stage)
    {
        using Tile = PaddedTile<OfX, kStep>;
        static_assert(Tile::kStride == Stage<OfX>::kStride);
#pragma unroll
        for (int term = 0; term < kStep; term += kMmaSide) {
            MmaLeft<OfX> x[kWarpTiles];
            MmaRight<OfX> weights[kWarpTiles];
#pragma unroll
            for (int i = 0; i < kWarpTiles; ++i) {
                x[i] = LoadMmaLeft(Tile{stage.x}.Square(FirstRow(i * kWarpTiles), term));
                weights[i] = LoadMmaRightTransposed(Tile{stage.weights}.Square(FirstColumn(i), term));
            }
#pragma unroll
            for (int tile = 0; tile < kWarpTiles * kWarpTiles; ++tile) {
                MmaAdd(x[tile / kWarpTiles], weights[tile % kWarpTiles], tiles[tile]);
            }
        }
    }

    __device__ void Add(const Stage<float> &stage)
    {
        using Four = Packet<float, 4>;
        constexpr int kStride = Stage<float>::kStride;
#pragma unroll 1
        for (int term = 0; term < kStep; term += 4) {
            ForEach([&](int tile, int i) {
                const auto x =
                    *reinterpret_cast<const Four *>(&stage.x[(FirstRow(tile) + MmaSums::Row(i)) * kStride + term]);
                const auto weights = *reinterpret_cast<const Four *>(
                    &stage.weights[(FirstColumn(tile) + MmaSums::Column(i)) * kStride + term]);
#pragma unroll
                for (int next = 0; next < 4; ++next) {
                    tiles[tile].values[i] = fmaf(x.values[next], weights.values[next], tiles[tile].values[i]);
                }
            });
        }
    }
};

template <class OfX>
__device__ void FillStage(const PanelsTiling &tiling, const LinearOperands &operands, TensorFormat format,
                          int64_t rowOffset, int64_t column, int64_t term, Stage<OfX> &stage)
{
    const LinearShape &shape = tiling.shape;
    Piece x = ReadPlainPiece<OfX>(operands.x, rowOffset + term * shape.xStride, shape.xStride, shape.depth - term);
    const Piece weights = ReadWeights(tiling, operands, format, column, term);
    if (tiling.layout.chunksPerGroup != 0) {
#pragma unroll
        for (float &value : x.values) {
            value = OverCodes(value);
        }
    }
    __syncthreads(); // the step before has been read
    Stage<OfX>::Put(x, stage.x);
    Stage<OfX>::Put(weights, stage.weights);
    if (Stage<OfX>::Term() == 0) {
        stage.scales[Stage<OfX>::Line()] = weights.scale;
    }
    __syncthreads();
}

// Through shared memory, so that neighbouring threads write neighbouring elements.
__device__ void StoreSquare(const PanelsTiling &tiling, const LinearOperands &operands, TensorFormat format,
                            int64_t row, int64_t column, const WarpSums &totals)
{
    __shared__ float square[kSide][kSide + 1];
    WarpSums::ForEach([&](int tile, int i) {
        square[WarpSums::FirstRow(tile) + MmaSums::Row(i)][WarpSums::FirstColumn(tile) + MmaSums::Column(i)] =
            totals.tiles[tile].values[i];
    });
    __syncthreads();
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < kSide * kSide; i += PanelsTiling::kTileThreads) {
        float sum = square[i / kSide][i % kSide];
        VisitQuantised(format, [&]<class Held>() {
            sum = Rescued<Held>(tiling, operands, row + i / kSide, column + i % kSide, sum);
        });
        StoreSum(tiling.shape, operands, row + i / kSide, column + i % kSide, sum);
    }
    __syncthreads();
}

template <class OfX>
__global__ void __launch_bounds__(PanelsTiling::kTileThreads, 1)
    ManyRowsKernel(const PanelsTiling tiling, const LinearOperands operands, const TensorFormat format)
{
    __shared__ Stage<OfX> stage;
    const LinearShape &shape = tiling.shape;
    const int64_t squaresDown = CeilDiv(shape.rows, kSide); // neighbouring blocks share their weights
    for (int64_t square = blockIdx.x; square < squaresDown * CeilDiv(shape.columns, kSide); square += gridDim.x) {
        const int64_t row = square % squaresDown * kSide;
        const int64_t column = square / squaresDown * kSide;
        const int64_t rowOffset = shape.xRows.Offset(min(row + Stage<OfX>::Line(), shape.rows - 1));
        WarpSums runs = {};
        WarpSums totals = {};
        for (int64_t term = 0; term < shape.depth; term += kStep) {
            FillStage(tiling, operands, format, rowOffset, column + Stage<OfX>::Line(), term + Stage<OfX>::Term(),
                      stage);
            runs.Add(stage);
            if (tiling.layout.chunksPerGroup != 0) {
                WarpSums::ForEach([&](int tile, int i) {
                    float &run = runs.tiles[tile].values[i];
                    float &total = totals.tiles[tile].values[i];
                    total = fmaf(run, stage.scales[WarpSums::FirstColumn(tile) + MmaSums::Column(i)], total);
                    run = 0;
                });
            } else if ((term + kStep) % kTermsPerRun == 0 || term + kStep >= shape.depth) {
                WarpSums::ForEach(
                    [&](int tile, int i) { CloseRun(runs.tiles[tile].values[i], totals.tiles[tile].values[i]); });
            }
        }
        StoreSquare(tiling, operands, format, row, column, totals);
    }
}

} // namespace

Status LinearManyRowsOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<PanelsTiling>();
    const auto operands = LinearOperands::Of(args);
    return WithElementType<kFloatDtypes>(operands.xDtype, [&]<class OfX>() {
        return Launch(ManyRowsKernel<OfX>, tiling.launch, args, tiling, operands, args.launch.GetInDesc(WEIGHT).format);
    });
}

} // namespace AsdOps::LinearOp
