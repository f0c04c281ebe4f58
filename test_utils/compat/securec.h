#pragma once

// Copying and filling with the size of the destination checked, as in Annex K of C11. Both return EOK or an errno.

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming)
using errno_t = int;
inline constexpr errno_t EOK = 0;

/// If `count` is too large, it still fills the whole destination.
inline errno_t memset_s(void *to, size_t capacity, int value, size_t count)
{
    if (to == nullptr) {
        return EINVAL;
    }
    std::memset(to, value, count < capacity ? count : capacity);
    return count <= capacity ? EOK : ERANGE;
}

/// A refused copy zeroes the destination.
inline errno_t memcpy_s(void *to, size_t capacity, const void *from, size_t count)
{
    const auto gap = reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
    if (to == nullptr || from == nullptr || count > capacity || gap < count || -gap < count) {
        memset_s(to, capacity, 0, capacity);
        return count > capacity ? ERANGE : EINVAL;
    }
    std::memcpy(to, from, count);
    return EOK;
}
// NOLINTEND(readability-identifier-naming)
