#pragma once

// How a layout is shared among GPU threads.

#include <cstdint>

#include "kernels/common/launch_shape.h"
#include "kernels/common/layout.h"
#include "mki/target.h"

namespace AsdOps {

/// The widest access that a GPU thread has.
inline constexpr int64_t kPacketBytes = 16;

/// A launch in which a grid-stride loop covers `threads` items.
LaunchShape GridFor(int64_t threads, const Mki::Target &target);

/// Each row of a layout is cut into packets of neighbouring elements, and a thread takes one packet at a time.
struct PacketWalk {
    LaunchShape launch = {};
    int64_t packets = 0;
    int64_t packetsPerRow = 0;
    int64_t packetElements = 0;
    /// With these, `(MulHigh(n, multiplier) + n) >> shift` divides n by an axis's extent, which for the columns is
    /// `packetsPerRow`. A GPU has no instruction that divides.
    Extents multipliers = {};
    Extents shifts = {};
    /// With a tile, packets are numbered tile by tile, and rows are those of a tile. Each tile has whole blocks to
    /// itself, so some of its numbers may stand for no packet.
    int64_t packetsPerTile = 0;

    /// It follows a tile that came from `TileOfWalk`, which then needs `LocateInTiles` in place of `Locate`.
    static PacketWalk Over(const Layout &layout, int64_t packetElements, const Mki::Target &target);
};
MKI_FIELDS(PacketWalk, launch, packets, packetsPerRow, packetElements, multipliers, shifts, packetsPerTile);

} // namespace AsdOps
