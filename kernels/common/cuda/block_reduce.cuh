#pragma once

// Combining one value from every thread of a warp or a block. `combine(earlier, later)` always gets its operands in
// thread order and in a fixed tree, so it need not commute, and every thread ends with the same bits.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/common/hardware.h"

namespace AsdOps {

namespace Detail {

inline constexpr size_t kWordBytes = sizeof(uint32_t);
template <class T> inline constexpr size_t kWordCount = sizeof(T) / kWordBytes;

template <class T, class Shuffle> __device__ T ShuffleWords(T value, Shuffle shuffle)
{
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % sizeof(uint32_t) == 0, "lanes trade 4-byte words");
    uint32_t words[kWordCount<T>];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (uint32_t &word : words) {
        word = shuffle(word);
    }
    memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

} // namespace Detail

/// The `value` of another lane of the warp. All 32 lanes must call it.
template <class T> __device__ T FromLane(T value, int lane)
{
    return Detail::ShuffleWords(value, [lane](uint32_t word) { return __shfl_sync(~0U, word, lane); });
}

/// Combines the values of each `width` neighbouring lanes, a power of two. All 32 lanes must call it.
template <class T, class Combine> __device__ T WarpReduce(T value, Combine combine, int width = kWarpThreads)
{
    for (int distance = 1; distance < width; distance *= 2) {
        const T other =
            Detail::ShuffleWords(value, [distance](uint32_t word) { return __shfl_xor_sync(~0U, word, distance); });
        const bool isLater = (threadIdx.x & distance) != 0;
        value = combine(isLater ? other : value, isLater ? value : other);
    }
    return value;
}

/// Each lane of the block's first warp takes `count` numbers, from `next` on and in lane order. Returns the first of
/// its own.
__device__ inline int64_t TakeNumbers(int64_t count, int64_t &next)
{
    long long upToOwn = count;
    for (unsigned distance = 1; distance < kWarpThreads; distance *= 2) {
        const long long before = __shfl_up_sync(~0U, upToOwn, distance);
        upToOwn += threadIdx.x >= distance ? before : 0;
    }
    const int64_t first = next + upToOwn - count;
    next += __shfl_sync(~0U, upToOwn, kWarpThreads - 1);
    return first;
}

/// Combines the values of a block of whole warps. All its threads must call it, and may do so again at once.
template <class T, class Combine> __device__ T BlockReduce(T value, Combine combine)
{
    __shared__ uint32_t partials[kWarpThreads][Detail::kWordCount<T>]; // words, since `T` may have a constructor
    const auto warps = static_cast<int>(blockDim.x / kWarpThreads);
    const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
    value = WarpReduce(value, combine);
    if (warps == 1) {
        return value;
    }
    __syncthreads(); // a slower warp may still be reading the partials of the previous call
    if (lane == 0) {
        memcpy(partials[threadIdx.x / kWarpThreads], &value, sizeof(T));
    }
    __syncthreads();
    memcpy(static_cast<void *>(&value), partials[lane < warps ? lane : 0], sizeof(T));
    for (int distance = 1; distance < warps; distance *= 2) {
        const T later = FromLane(value, (lane + distance) % kWarpThreads);
        if (lane + distance < warps) {
            value = combine(value, later);
        }
    }
    return FromLane(value, 0);
}

} // namespace AsdOps
