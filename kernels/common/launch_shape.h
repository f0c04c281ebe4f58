#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps {

/// How a CUDA kernel is launched, in one dimension. Tiling decides it; on a CPU it keeps its defaults.
struct LaunchShape {
    int64_t grid = 0;        ///< Blocks. With none, nothing is launched.
    int32_t block = 0;       ///< Threads per block.
    int32_t sharedBytes = 0; ///< What `DynamicShared` gives each block.
};
MKI_FIELDS(LaunchShape, grid, block, sharedBytes);

} // namespace AsdOps
