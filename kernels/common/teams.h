#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/common/packet_walk.h"

namespace AsdOps {

/// Each item goes to a team of neighbouring GPU threads within one warp, which need no barrier to work together.
struct Teams {
    LaunchShape launch = {};
    int64_t items = 0;
    int32_t size = 0; ///< A power of two.

    static Teams For(int64_t items, int64_t wantedSize, const Mki::Target &target)
    {
        const auto size =
            static_cast<int32_t>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(wantedSize, 1, kWarpThreads)));
        return {GridFor(items * size, target), items, size};
    }
};
MKI_FIELDS(Teams, launch, items, size);

} // namespace AsdOps
