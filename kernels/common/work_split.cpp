#include "kernels/common/work_split.h"

#include <bit>

namespace AsdOps {
using namespace Mki;

WorkSplit SplitWork(int64_t items, double bytesPerItem, const Target &target, int64_t multiple)
{
    // A fork and join takes a microsecond or two, in which a core moves about this many bytes within its L2.
    constexpr double kMinTaskBytes = 64 * 1024;
    if (items == 0) {
        return {};
    }
    const double worthwhile = static_cast<double>(items) * bytesPerItem / kMinTaskBytes;
    // Any fork wakes every worker, and costs that much again for each level of the tree in which they join.
    if (target.workers == 1 || worthwhile < std::bit_width(static_cast<uint32_t>(target.workers))) {
        return {items, 1, items};
    }
    const auto wanted = static_cast<int64_t>(std::min<double>(worthwhile, target.workers));
    const int64_t itemsPerTask = RoundUp(CeilDiv(items, wanted), multiple);
    return {items, CeilDiv(items, itemsPerTask), itemsPerTask};
}

int64_t TasksFor(double bytes, const Target &target)
{
    constexpr int64_t kCrumbs = int64_t{1} << 30; // with so many items, the cost alone decides
    return SplitWork(kCrumbs, bytes / kCrumbs, target).tasks;
}

WorkSplit SplitTiles(int64_t tiles, const Target &target)
{
    const int64_t tilesPerTask = CeilDiv(tiles, target.workers);
    return tiles == 0 ? WorkSplit() : WorkSplit{tiles, CeilDiv(tiles, tilesPerTask), tilesPerTask};
}

WorkSplit SplitWalk(const Layout &layout, double bytesPerElement, const Target &target, int64_t multiple)
{
    return layout.tile.empty() ? SplitWork(layout.Count(), bytesPerElement, target, multiple)
                               : SplitTiles(layout.Steps(), target);
}

Dims TileOfWalk(const LaunchParam &launch)
{
    if (launch.GetTile().empty()) {
        return {};
    }
    const Dims &dims = launch.GetOutDesc(0).dims;
    const Dims tile = ClampTile(launch.GetTile(), dims);
    constexpr int64_t kLargestBlock = 256;
    const int64_t maxTiles = INT32_MAX / RoundUp(Layout{Extents(tile)}.Count(), kLargestBlock);
    const bool fits = launch.GetTarget().IsCpu() || Layout{Extents(dims), {}, Extents(tile)}.Steps() <= maxTiles;
    return fits ? tile : Dims();
}

void ReportTile(const LaunchParam &launch, KernelInfo &info)
{
    info.SetTile(TileOfWalk(launch));
    if (info.GetTile().empty() && !launch.GetTile().empty()) {
        info.SetTileNote("on a GPU the tiles, each padded to a multiple of 256 elements, must have under 2^31");
    }
}

bool ShouldUseNonTemporalStores(double trafficBytes, const Target &target)
{
    return trafficBytes >= static_cast<double>(target.cacheBytes);
}

} // namespace AsdOps
