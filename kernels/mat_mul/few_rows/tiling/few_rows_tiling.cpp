#include "kernels/mat_mul/few_rows/tiling/few_rows_tiling.h"

#include <algorithm>
#include <bit>

#include "kernels/common/packet_walk.h"
#include "kernels/mat_mul/operands.h"

namespace AsdOps::MatMulOp {
using namespace Mki;
namespace {

using FewRowsTiling = MatMulFewRowsTilingData;

// Adding up the lanes of a dot product costs as much as some dozen terms, for each row.
bool TakesDots(const MatrixProduct &product)
{
    constexpr int64_t kMinTermsPerRow = 16;
    return product.left.column == 1 && product.right.row == 1 && product.depth >= kMinTermsPerRow * product.rows;
}

Status TileForCpu(const LaunchParam &launch, FewRowsTiling &tiling, KernelInfo &info)
{
    const MatrixProduct &product = tiling.product;
    const int64_t rows = product.rows;
    if (tiling.takesDots) {
        tiling.split =
            BlockSplit::Of(launch, product, {rows, FewRowsTiling::kRowsAtOnce}, {rows, product.columns}, info);
        return {};
    }
    // This is long enough for the hardware to prefetch, and short enough for the sums to stay in the cache.
    constexpr int64_t kMaxColumns = 2048;
    tiling.split = BlockSplit::Of(launch, product, {rows, kMaxRegisterColumns}, {rows, kMaxColumns}, info);
    const int64_t sums = rows * tiling.split.grid.columns;
    return tiling.split.ReserveScratch(info, (1 + KeptPerSum(product.depth)) * sums * kFloatBytes);
}

void TileForGpu(int64_t width, FewRowsTiling &tiling)
{
    if (tiling.takesDots) {
        constexpr int32_t kWarps = 4;
        tiling.tile = {FewRowsTiling::kRowsAtOnce, 1};
        tiling.tiles = tiling.tile.Count(tiling.product);
        tiling.launch = {std::min(CeilDiv(tiling.tiles, kWarps), kMaxGpuBlocks), kWarps * kWarpThreads};
        return;
    }
    constexpr int64_t kMinTermsPerThread = 8;
    const auto wanted =
        std::bit_ceil<uint64_t>(tiling.product.depth / kMinTermsPerThread * FewRowsTiling::kThreadsAcross);
    const int64_t threads = std::clamp<int64_t>(wanted, kWarpThreads, FewRowsTiling::kMaxThreads);
    tiling.tile = {FewRowsTiling::kRowsAtOnce, FewRowsTiling::kThreadsAcross * kPacketBytes / width};
    tiling.tiles = tiling.tile.Count(tiling.product);
    tiling.launch = {
        std::min(tiling.tiles, kMaxGpuBlocks), static_cast<int32_t>(threads),
        static_cast<int32_t>(threads / kWarpThreads * tiling.tile.rows * tiling.tile.columns * kFloatBytes)};
}

} // namespace

Verdict CheckMatMulFewRows(const LaunchParam &launch)
{
    const MatrixProduct product = ProductWithFewestRows(launch);
    if (product.rows > FewRowsTiling::kMaxRows) {
        return Verdict::Refuse("the product has at least {0} rows and columns, needs at most {1} of either",
                               product.rows, FewRowsTiling::kMaxRows);
    }
    if (product.depth == 0) {
        return Verdict::Refuse("the product has no terms");
    }
    if (!TakesDots(product) && product.right.column != 1) {
        return Verdict::Refuse("needs long contiguous inner axes, or the larger factor's other axis to be contiguous");
    }
    return Verdict::Accept();
}

Status MatMulFewRowsTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<FewRowsTiling>();
    tiling.product = ProductWithFewestRows(launch);
    tiling.takesDots = TakesDots(tiling.product);
    if (launch.GetTarget().IsCpu()) {
        return TileForCpu(launch, tiling, info);
    }
    TileForGpu(ElementSize(launch.GetInDesc(A).dtype), tiling);
    return {};
}

} // namespace AsdOps::MatMulOp
