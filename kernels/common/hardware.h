#pragma once

// Sizes that are the same on all the hardware that we support. Those that differ are in `Mki::Target`.

#include <cstdint>

namespace AsdOps {

inline constexpr int64_t kCacheLineBytes = 64;
inline constexpr int64_t kFloatBytes = sizeof(float);
/// No vector has more floats than a cache line.
inline constexpr int64_t kLineFloats = kCacheLineBytes / kFloatBytes;
inline constexpr int kWarpThreads = 32;

} // namespace AsdOps
