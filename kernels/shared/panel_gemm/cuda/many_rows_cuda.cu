// A GEMM for any weight format. A block computes a 64 × 64 tile of y, staging one step of K of x and of the weight in
// shared memory. Both are held there in x's dtype, so a 16-bit x runs on tensor cores. Quantised codes are exact in any
// float dtype, and their scale is applied after each step.
#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/common/cuda/mma.cuh"
#include "kernels/shared/panel_gemm/cuda/pieces.cuh"
#include "kernels/shared/panel_gemm/cuda/store_sum.cuh"

namespace AsdOps::PanelGemm {
using namespace Mki;
namespace {

using PanelsTiling = LinearPanelsTilingData;
constexpr int kSide = PanelsTiling::kGpuTile;
constexpr int kStep = PackedLayout::kQuantisedChunk;
constexpr int kWarpFragments = 2; // a warp has 2 × 2 fragments, and a block has 2 × 2 warps
static_assert(PanelsTiling::kTileThreads * kPieceTerms == kSide * kStep && kSide == 2 * kWarpFragments * kMmaSide);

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

// Reads a piece from strided floats, with zeros past the `available` terms.
template <class T> __device__ Piece ReadPlainPiece(const void *data, int64_t offset, int64_t stride, int64_t available)
{
    constexpr int kPacket = 16 / sizeof(T);
    Piece piece = {.values = {}, .scale = 1, .offset = 0};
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

// A step has one scale and no offset, so the formats that need more are rounded to the dtype of x.
__device__ Piece ReadQuantisedWeights(const PackedRow &weights, int64_t term)
{
    const Piece piece = weights.ReadPiece(term);
    if (!weights.encoding.HasMinimum() && weights.encoding.subScales * kStep <= kTwoLevelGroup) {
        return piece;
    }
    const float largest =
        fmaxf(fmaxf(fabsf(piece.scale), fabsf(piece.offset)), fabsf(weights.ReadScales(term ^ kPieceTerms).scale));
    return piece.InUnitsOf(largest != 0 ? largest : 1);
}

__device__ Piece ReadWeights(const PanelsTiling &tiling, const LinearOperands &operands, int64_t column, int64_t term)
{
    const LinearShape &shape = tiling.shape;
    Piece piece = {.values = {}, .scale = 1, .offset = 0};
    if (column >= shape.columns || term >= shape.depth) {
        return piece;
    }
    if (operands.encoding.codeBits != 0) {
        return ReadQuantisedWeights(RowOf(operands.weight, tiling.layout, operands.encoding, column), term);
    }
    VisitFloatDtype(operands.weightDtype, [&]<class T>() {
        piece =
            ReadPlainPiece<T>(operands.weight, shape.weight.Offset(term, column), shape.weight.row, shape.depth - term);
    });
    return piece;
}

// A warp's register block, which is a quarter of the tile.
struct WarpSums {
    MmaSums fragments[kWarpFragments * kWarpFragments];

    __device__ static int FirstRow(int fragment)
    {
        return (static_cast<int>(threadIdx.x) / kWarpThreads / 2 * kWarpFragments + fragment / kWarpFragments) *
               kMmaSide;
    }
    __device__ static int FirstColumn(int fragment)
    {
        return (static_cast<int>(threadIdx.x) / kWarpThreads % 2 * kWarpFragments + fragment % kWarpFragments) *
               kMmaSide;
    }

    /// Calls `visit(fragment, i)` for each of this lane's sums.
    template <class Visit> __device__ static void ForEach(const Visit &visit)
    {
#pragma unroll
        for (int i = 0; i < kWarpFragments * kWarpFragments * MmaSums::kCount; ++i) {
            visit(i / MmaSums::kCount, i % MmaSums::kCount);
        }
    }

    template <class OfX> __device__ void Add(const Stage<OfX> &stage)
    {
        using Matrix = PaddedMatrix<OfX, kStep>;
        static_assert(Matrix::kStride == Stage<OfX>::kStride);
#pragma unroll
        for (int term = 0; term < kStep; term += kMmaSide) {
            MmaLeft<OfX> x[kWarpFragments];
            MmaRight<OfX> weights[kWarpFragments];
#pragma unroll
            for (int i = 0; i < kWarpFragments; ++i) {
                x[i] = LoadMmaLeft(Matrix{stage.x}.Square(FirstRow(i * kWarpFragments), term));
                weights[i] = LoadMmaRightTransposed(Matrix{stage.weights}.Square(FirstColumn(i), term));
            }
#pragma unroll
            for (int fragment = 0; fragment < kWarpFragments * kWarpFragments; ++fragment) {
                MmaAdd(x[fragment / kWarpFragments], weights[fragment % kWarpFragments], fragments[fragment]);
            }
        }
    }

    __device__ void Add(const Stage<float> &stage)
    {
        using Four = Packet<float, 4>;
        constexpr int kStride = Stage<float>::kStride;
#pragma unroll 1
        for (int term = 0; term < kStep; term += 4) {
            ForEach([&](int fragment, int i) {
                const auto x =
                    *reinterpret_cast<const Four *>(&stage.x[(FirstRow(fragment) + MmaSums::Row(i)) * kStride + term]);
                const auto weights = *reinterpret_cast<const Four *>(
                    &stage.weights[(FirstColumn(fragment) + MmaSums::Column(i)) * kStride + term]);
#pragma unroll
                for (int next = 0; next < 4; ++next) {
                    fragments[fragment].values[i] =
                        fmaf(x.values[next], weights.values[next], fragments[fragment].values[i]);
                }
            });
        }
    }
};

template <class OfX>
__device__ void FillStage(const PanelsTiling &tiling, const LinearOperands &operands, int64_t rowOffset, int64_t column,
                          int64_t term, Stage<OfX> &stage)
{
    const LinearShape &shape = tiling.shape;
    Piece x = ReadPlainPiece<OfX>(operands.x, rowOffset + term * shape.xStride, shape.xStride, shape.depth - term);
    const Piece weights = ReadWeights(tiling, operands, column, term);
    if (tiling.layout.chunksPerGroup != 0) {
#pragma unroll
        for (float &value : x.values) {
            value = InfinityToNaN(value);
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

// The sums pass through shared memory, so that neighbouring threads write neighbouring elements.
__device__ void StoreTile(const PanelsTiling &tiling, const LinearOperands &operands, const RowTile &rows,
                          int64_t column, const WarpSums &totals)
{
    __shared__ float tile[kSide][kSide + 1];
    WarpSums::ForEach([&](int fragment, int i) {
        tile[WarpSums::FirstRow(fragment) + MmaSums::Row(i)][WarpSums::FirstColumn(fragment) + MmaSums::Column(i)] =
            totals.fragments[fragment].values[i];
    });
    __syncthreads();
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < rows.rows * kSide; i += PanelsTiling::kTileThreads) {
        const int64_t row = rows.firstRow + i / kSide;
        float sum = tile[i / kSide][i % kSide];
        if (operands.encoding.codeBits != 0) {
            sum = Rescued(tiling, operands, row, column + i % kSide, sum);
        }
        StoreSum(tiling.shape, operands, row, column + i % kSide, sum);
    }
    __syncthreads();
}

template <class OfX>
__global__ void __launch_bounds__(PanelsTiling::kTileThreads, 1)
    ManyRowsGemmKernel(const PanelsTiling tiling, const LinearOperands given, const ExpertTiles experts)
{
    __shared__ Stage<OfX> stage;
    const LinearShape &shape = tiling.shape;
    // Neighbouring blocks share their weights.
    const int64_t tilesDown = experts.tiles != nullptr ? experts.count : CeilDiv(shape.rows, kSide);
    for (int64_t tile = blockIdx.x; tile < tilesDown * CeilDiv(shape.columns, kSide); tile += gridDim.x) {
        const int64_t row = tile % tilesDown * kSide;
        const RowTile rows = experts.tiles != nullptr ? experts.tiles[tile % tilesDown]
                                                      : RowTile{0, row, min(shape.rows - row, int64_t{kSide})};
        if (rows.rows == 0) {
            continue;
        }
        LinearOperands operands = given;
        operands.weight += rows.matrix * experts.matrixBytes;
        const int64_t column = tile / tilesDown * kSide;
        const int64_t rowOffset = shape.xRows.Offset(rows.firstRow + min(int64_t{Stage<OfX>::Line()}, rows.rows - 1));
        WarpSums blockSums = {};
        WarpSums totals = {};
        for (int64_t term = 0; term < shape.depth; term += kStep) {
            FillStage(tiling, operands, rowOffset, column + Stage<OfX>::Line(), term + Stage<OfX>::Term(), stage);
            blockSums.Add(stage);
            if (tiling.layout.chunksPerGroup != 0) {
                WarpSums::ForEach([&](int fragment, int i) {
                    float &blockSum = blockSums.fragments[fragment].values[i];
                    float &total = totals.fragments[fragment].values[i];
                    total = fmaf(blockSum, stage.scales[WarpSums::FirstColumn(fragment) + MmaSums::Column(i)], total);
                    blockSum = 0;
                });
            } else if ((term + kStep) % kTermsPerKBlock == 0 || term + kStep >= shape.depth) {
                WarpSums::ForEach([&](int fragment, int i) {
                    FlushKBlock(blockSums.fragments[fragment].values[i], totals.fragments[fragment].values[i]);
                });
            }
        }
        StoreTile(tiling, operands, rows, column, totals);
    }
}

} // namespace

Status LaunchManyRows(const KernelArgs &args, const PanelsTiling &tiling, const LinearOperands &operands,
                      const ExpertTiles &experts)
{
    return WithElementType<kFloatDtypes>(operands.xDtype, [&]<class OfX>() {
        return Launch(ManyRowsGemmKernel<OfX>, tiling.launch, args, tiling, operands, experts);
    });
}

Status LinearManyRowsOnCuda(const KernelArgs &args)
{
    return LaunchManyRows(args, args.Tiling<PanelsTiling>(), LinearOperands::Of(args), {});
}

} // namespace AsdOps::PanelGemm
