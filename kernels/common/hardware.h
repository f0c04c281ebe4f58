#pragma once

// Sizes that are the same on all the hardware that we support. Those that differ are in `Mki::Target`.

#include <cstdint>

namespace AsdOps {

inline constexpr int64_t kCacheLineBytes = 64;
inline constexpr int64_t kFloatBytes = sizeof(float);
inline constexpr int kWarpThreads = 32;

} // namespace AsdOps
