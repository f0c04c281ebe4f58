#pragma once

#include "kernels/gather/gather/tiling/gather_tiling.h"

namespace AsdOps {

inline constexpr Mki::DataErrorKind kBadGatherIndex = {
    Mki::ErrorCode::OUT_OF_RANGE, "GatherOperation: indices[{0}] is {1}, outside {2}..{3} (the gathered axis of x)"};

Mki::Status GatherRunsOnCpu(const Mki::KernelArgs &args);
Mki::Status GatherStridedOnCpu(const Mki::KernelArgs &args);
/// Both families: they differ in the size of a packet.
Mki::Status GatherOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps
