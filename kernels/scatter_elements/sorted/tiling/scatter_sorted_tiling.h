#pragma once

#include "kernels/common/packet_walk.h"
#include "kernels/scatter_elements/scatter_call.h"

namespace AsdOps::ScatterElementsOp {

/// A GPU sorts the updates of each lane by their target and then their place. One thread then makes all updates of an
/// element, in order and with no atomics. Lanes whose indices are the same memory share one sort.
struct ScatterSortedTilingData {
    /// Y stands still along the axis.
    enum Operand : uint8_t { UPDATES, Y, POSITION, KEYS };

    static constexpr int64_t kMaxKeysPerBlock = 4096;
    static constexpr int32_t kMaxSortThreads = 1024;

    Layout layout = {}; ///< Over the indices.
    ScatterAxis axis = {};
    int64_t positionStride = 0; ///< Along the axis.
    ValueCheck indices = {};
    bool adds = false;
    /// A key is `target << placeBits | place`, and a lane has `1 << placeBits` of them. Those that pad it, and those
    /// of bad indices, have the target `axis.extent`.
    int32_t placeBits = 0;
    int64_t keys = 0;          ///< Scratch has this many int64, and as many again if they are merged.
    FlatView sortedLanes = {}; ///< Where the indices of each sorted lane start.
    LaunchShape sort = {};
    LaunchShape merge = {};
    PacketWalk walk = {};
};
MKI_FIELDS(ScatterSortedTilingData, layout, axis, positionStride, indices, adds, placeBits, keys, sortedLanes, sort,
           merge, walk);

Mki::Verdict CheckScatterSorted(const Mki::LaunchParam &launch);
Mki::Status ScatterSortedTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status UpdateSortedOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::ScatterElementsOp
