#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>

namespace Mki::HostRunner {

/// What the emulated machine reports. Tests change it to see how the library takes others.
struct Machine {
    int driverVersion = CUDART_VERSION;
    int computeCapability = 80;
    int multiprocessors = 3; ///< Few, so that grid-stride loops go round on small tensors.
    int sharedBytes = 163 * 1024;
    int cacheBytes = 4 << 20;
    size_t largestAllocation = size_t{16} << 30;
};

Machine &GetMachine();

struct Counts {
    int captured = 0;
    int instantiated = 0;
    int updated = 0;
    int launched = 0;

    friend bool operator==(const Counts &, const Counts &) = default;
};

/// What the thread has done with graphs so far.
Counts &GraphCounts();

/// Makes `error` the thread's last, and returns it.
cudaError_t Refuse(cudaError_t error, std::string message);

/// Checks the launch as a driver does, and enqueues it.
cudaError_t Launch(const void *kernel, dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream,
                   const std::function<void()> &thread);

/// Does the work at once, or adds it to the graph that is being captured from `stream`.
cudaError_t Enqueue(cudaStream_t stream, const std::function<cudaError_t()> &work);

/// For calls that wait or allocate. During a capture they fail and spoil it, as they do on a GPU.
cudaError_t CheckNotCapturing();

} // namespace Mki::HostRunner
