#pragma once

// `cp.async`: copies from global to shared memory that pass no register, so that a thread can compute while they are
// under way. A thread starts copies, commits them as a group, and later waits for its own groups. Other threads see
// the data after a barrier that follows the wait. It needs sm_80.
//
// The host runner's twin poisons the target until the wait, so a missing wait or barrier gives NaN.

#include <cstdint>

#include "kernels/common/cuda/long_sums.cuh"

namespace AsdOps {

inline constexpr int kAsyncCopyBytes = 16;

/// Starts filling 16 bytes with the first `bytes` of `from`, and zeros. Both addresses are aligned to 16 bytes.
__device__ inline void CopyAsync(void *shared, const void *from, int bytes = kAsyncCopyBytes)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(shared))), "l"(from), "r"(bytes)
                 : "memory");
#elif !defined(__CUDACC__)
    Mki::HostRunner::StartCopy(shared, from, bytes);
#endif
}

/// `CopyAsync` of all 16 bytes or of none, which takes fewer instructions than a count.
__device__ inline void CopyOrZeroAsync(void *shared, const void *from, bool exists)
{
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "{ .reg .pred ignored; setp.eq.b32 ignored, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, ignored; }"
        :
        : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(shared))), "l"(from), "r"(exists ? 1 : 0)
        : "memory");
#else
    CopyAsync(shared, from, exists ? kAsyncCopyBytes : 0);
#endif
}

/// Makes a group of the copies since the last one, even of none.
__device__ inline void CommitCopies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#elif !defined(__CUDACC__)
    Mki::HostRunner::CommitCopies();
#endif
}

/// Waits for all of this thread's groups but the newest `Pending`.
template <int Pending> __device__ void WaitForCopies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
#elif !defined(__CUDACC__)
    Mki::HostRunner::WaitForCopies(Pending);
#endif
}

__device__ inline bool IsAlignedForAsyncCopy(const void *address)
{
    return reinterpret_cast<uintptr_t>(address) % kAsyncCopyBytes == 0;
}

/// `CopyAsync` for elements that may be strided or misaligned, which then pass through registers. Of the elements from
/// `data[offset]` on, `available` exist, and zeros stand for the others.
template <class T>
__device__ void CopyPacketAsync(T *shared, const T *data, int64_t offset, int64_t stride, int64_t available)
{
    constexpr int kElements = kAsyncCopyBytes / sizeof(T);
    if (available > 0 && stride == 1 && IsAlignedForAsyncCopy(data + offset)) {
        CopyAsync(shared, data + offset, static_cast<int>(min(available, int64_t{kElements}) * sizeof(T)));
    } else {
        LoadOrZero<kElements>(data, offset, stride, available).Store(shared, 1, kElements);
    }
}

} // namespace AsdOps
