#pragma once

#include <algorithm>
#include <cstdint>

#include "mki/fields.h"
#include "mki/target.h"

namespace AsdOps {

/// How a CUDA kernel is launched, in one dimension. Tiling decides it; on a CPU it keeps its defaults.
struct LaunchShape {
    int64_t grid = 0;        ///< Blocks. With none, nothing is launched.
    int32_t block = 0;       ///< Threads per block.
    int32_t sharedBytes = 0; ///< What `DynamicShared` gives each block.

    /// For a grid-stride loop over that many items.
    static LaunchShape Over(int64_t items, const Mki::Target &target)
    {
        constexpr int32_t kThreads = 256;
        constexpr int64_t kBlocksPerMultiprocessor = 32;
        return {std::min((items + kThreads - 1) / kThreads, kBlocksPerMultiprocessor * target.workers), kThreads};
    }
};
MKI_FIELDS(LaunchShape, grid, block, sharedBytes);

} // namespace AsdOps
