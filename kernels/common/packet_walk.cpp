#include "kernels/common/packet_walk.h"

#include <algorithm>
#include <bit>

namespace AsdOps {
using namespace Mki;
namespace {

constexpr int32_t kBlock = 256;

PacketWalk WalkOverTiles(const Layout &layout, int64_t packetElements, const Target &target)
{
    PacketWalk walk = {.packetsPerRow = CeilDiv(layout.tile.back(), packetElements), .packetElements = packetElements};
    const int64_t packets = Layout{layout.tile}.Count() / layout.tile.back() * walk.packetsPerRow;
    const int64_t block = std::min<int64_t>(RoundUp(packets, kWarpThreads), kBlock);
    walk.packetsPerTile = RoundUp(packets, block);
    walk.packets = layout.Steps() * walk.packetsPerTile;
    walk.launch = {GridFor(walk.packets / block * kBlock, target).grid, static_cast<int32_t>(block)};
    return walk;
}

} // namespace

LaunchShape GridFor(int64_t threads, const Target &target)
{
    // This is four times the blocks that are resident at once, so that multiprocessors which finish early find more
    // work.
    constexpr int64_t kBlocksPerMultiprocessor = 32;
    return {std::min(CeilDiv(threads, kBlock), kBlocksPerMultiprocessor * target.workers), kBlock};
}

PacketWalk PacketWalk::Over(const Layout &layout, int64_t packetElements, const Target &target)
{
    PacketWalk walk = {.packetsPerRow = CeilDiv(layout.Columns(), packetElements), .packetElements = packetElements};
    if (layout.Count() == 0) {
        return walk;
    }
    if (!layout.tile.empty()) {
        return WalkOverTiles(layout, packetElements, target);
    }
    walk.packets = layout.Count() / layout.Columns() * walk.packetsPerRow;
    walk.launch = GridFor(walk.packets, target);
    for (size_t axis = 0; axis < layout.dims.size(); ++axis) {
        // Granlund and Montgomery's method, which is exact for every n below 2^63.
        const auto extent =
            static_cast<uint64_t>(axis + 1 < layout.dims.size() ? layout.dims[axis] : walk.packetsPerRow);
        const auto shift = static_cast<int64_t>(std::bit_width(extent - 1));
        const __uint128_t excess = (uint64_t{1} << shift) - extent;
        walk.multipliers.push_back(static_cast<int64_t>((excess << 64) / extent + 1));
        walk.shifts.push_back(shift);
    }
    return walk;
}

} // namespace AsdOps
