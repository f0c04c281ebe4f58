#include "kernels/mat_mul/packed/tiling/packed_tiling.h"

#include <algorithm>

#include "kernels/mat_mul/operands.h"

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

using PackedTiling = MatMulPackedTilingData;

Status TileForCpu(const LaunchParam &launch, PackedTiling &tiling, KernelInfo &info)
{
    // The panels stay in L2 while everything else passes through it.
    const int64_t blockOfK = std::clamp<int64_t>(tiling.product.depth, 1, kTermsPerKBlock);
    const int64_t fitting = launch.GetTarget().localBytes / 2 / (blockOfK * kFloatBytes);
    // Panels are packed again for each block of rows, which costs about as much as multiplying a few dozen rows.
    constexpr int64_t kMaxRows = 1536;
    constexpr int64_t kMaxColumns = 1024;
    tiling.split = BlockSplit::Of(launch, tiling.product, {kRegisterRows, kMaxRegisterColumns},
                                  {kMaxRows, std::clamp(fitting, 2 * kMaxRegisterColumns, kMaxColumns)}, info);
    const BlockGrid &block = tiling.split.grid;
    tiling.panelFloats = blockOfK * block.columns;
    // A factor that has to be transposed is read in whole vectors and cache lines, which a single strip does not fill.
    tiling.bandRows = tiling.product.left.column == 1 ? kRegisterRows : std::min(8 * kRegisterRows, block.rows);
    const int64_t keptFloats = KeptPerSum(tiling.product.depth) * block.rows * block.columns;
    return tiling.split.ReserveScratch(info, (tiling.panelFloats + tiling.bandRows * kStripStride + keptFloats) *
                                                 kFloatBytes);
}

constexpr int32_t SharedBytesOf(int tile) { return (tile * tile + 4 * PackedTiling::StageOf(tile)) * kFloatBytes; }

void TileForGpu(const Target &target, PackedTiling &tiling)
{
    // A large tile does twice as much for each load, if there is enough to fill it and every multiprocessor.
    const MatrixProduct &product = tiling.product;
    const BlockGrid large = {PackedTiling::kLargeTile, PackedTiling::kLargeTile};
    const bool isLarge = std::min(product.rows, product.columns) > PackedTiling::kSmallTile &&
                         large.Count(product) >= target.workers &&
                         SharedBytesOf(PackedTiling::kLargeTile) <= target.localBytes;
    const int side = isLarge ? PackedTiling::kLargeTile : PackedTiling::kSmallTile;
    tiling.tile = {side, side};
    tiling.tiles = tiling.tile.Count(product);
    tiling.launch = {std::min(tiling.tiles, kMaxGpuBlocks), PackedTiling::kThreads, SharedBytesOf(side)};
}

} // namespace

Status MatMulPackedTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<PackedTiling>();
    tiling.product = ProductOf(launch);
    // Vectors run along the columns, so those should be the output's neighbours. A sum has the same bits either way.
    if (tiling.product.out.row < tiling.product.out.column) {
        tiling.product = tiling.product.Transposed();
    }
    if (launch.GetTarget().IsCpu()) {
        return TileForCpu(launch, tiling, info);
    }
    TileForGpu(launch.GetTarget(), tiling);
    return {};
}

} // namespace AsdOps::MatMulOp
