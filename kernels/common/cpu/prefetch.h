#pragma once

#include <cstdint>

namespace AsdOps {

/// Asks for the line `bytes` past `at` to be brought into the core's second cache. It need not exist.
inline void FetchSoon(const void *at, int64_t bytes)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its tensor
    __builtin_prefetch(reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(at) + bytes), 0, 2);
}

} // namespace AsdOps
