#pragma once

#include <cstdint>

namespace AsdOps {

enum class Cache : uint8_t { L2 = 2, L1 = 3 };

/// Prefetches the cache line `bytes` past `at`. The address need not be valid.
template <Cache Into> [[gnu::always_inline]] inline void Prefetch(const void *at, int64_t bytes)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its tensor
    __builtin_prefetch(reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(at) + bytes), 0,
                       static_cast<int>(Into));
}

} // namespace AsdOps
