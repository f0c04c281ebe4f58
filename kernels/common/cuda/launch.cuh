#pragma once

// How every CUDA kernel is launched, takes shared memory and reports bad data. A kernel that keeps to these also runs
// on the tests' host runner.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/launch_shape.h"
#include "mki/data_error.h"
#include "mki/kernel_table.h"
#include "mki/runtime/cuda/check.cuh"

// Each library has a CUDA runtime of its own, which knows only that library's kernels. The loader must not let one
// library launch through another's copy of these functions.
#pragma GCC visibility push(hidden)

namespace AsdOps {
namespace Detail {

// A block gets 48 KiB without asking, but its `__shared__` variables count too.
inline constexpr int32_t kSharedBytesWithoutOptIn = 32 * 1024;

// This always asks for the maximum, so that host threads which launch one kernel with different sizes cannot undo each
// other.
inline Mki::Status OptInToSharedMemory(const void *kernel, const Mki::Target &target)
{
    cudaFuncAttributes attributes = {};
    MKI_RETURN_IF_ERROR(Mki::Cuda::Check(cudaFuncGetAttributes(&attributes, kernel), "cannot load the kernel"));
    const auto bytes = static_cast<int>(target.localBytes - static_cast<int64_t>(attributes.sharedSizeBytes));
    return Mki::Cuda::Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                            "cannot have ", target.localBytes, " bytes of shared memory");
}

inline Mki::Status PrepareLaunch(const void *kernel, const LaunchShape &shape, const Mki::Target &target)
{
    if (shape.grid < 0 || shape.grid > std::numeric_limits<int32_t>::max()) {
        return Mki::Fail(Mki::ErrorCode::RESOURCE_EXHAUSTED, "the grid has ", shape.grid,
                         " blocks, outside the limit of 2^31 - 1");
    }
    return shape.sharedBytes > kSharedBytesWithoutOptIn ? OptInToSharedMemory(kernel, target) : Mki::Status();
}

inline Mki::Status CheckLaunch(cudaError_t error, const LaunchShape &shape)
{
    return Mki::Cuda::Check(error, "cannot launch ", shape.grid, " blocks of ", shape.block, " threads with ",
                            shape.sharedBytes, " bytes of shared memory");
}

#ifdef __CUDACC__ // the host runner has its own
__device__ inline void *DynamicSharedBase()
{
    extern __shared__ uint4 dynamicShared[];
    return dynamicShared;
}
#endif

} // namespace Detail

/// Queues `kernel(arguments...)` on the call's stream. It neither waits nor allocates, so a graph can capture it.
template <class... Params>
Mki::Status Launch(void (*kernel)(Params...), const LaunchShape &shape, const Mki::KernelArgs &args,
                   std::type_identity_t<Params>... arguments)
{
    static_assert((std::is_trivially_copyable_v<Params> && ...), "kernel arguments are copied as bytes");
    static_assert((sizeof(Params) + ... + 0) <= 4096, "kernel arguments are limited to 4 KiB");
    if (shape.grid == 0) {
        return {};
    }
    MKI_RETURN_IF_ERROR(Detail::PrepareLaunch(reinterpret_cast<const void *>(kernel), shape, args.launch.GetTarget()));
    void *addresses[] = {static_cast<void *>(&arguments)..., nullptr};
    return Detail::CheckLaunch(cudaLaunchKernel(kernel, dim3(shape.grid), dim3(shape.block), addresses,
                                                shape.sharedBytes,
                                                static_cast<cudaStream_t>(args.run.stream->Handle())),
                               shape);
}

/// The block's `LaunchShape::sharedBytes`, uninitialised and aligned to 16 bytes.
template <class T> __device__ T *DynamicShared() { return static_cast<T *>(Detail::DynamicSharedBase()); }

/// Leaves `error` in the record (`args.run.stream->GetErrorRecord()`), unless an earlier one is still there.
__device__ inline void Report(Mki::ErrorRecord *record, const Mki::DataError &error)
{
    // The record is in host memory, so look first: a tensor full of errors must not queue an atomic for each.
    volatile Mki::ErrorRecord &shared = *record;
    const uint32_t taken = shared.taken;
    if (shared.claimed != taken || atomicCAS(&record->claimed, taken, taken + 1) != taken) {
        return;
    }
    record->error = error;
    __threadfence_system();
    shared.written = taken + 1;
}

} // namespace AsdOps

#pragma GCC visibility pop
