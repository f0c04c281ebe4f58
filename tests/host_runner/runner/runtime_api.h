#pragma once

#include <cuda_runtime_api.h>

#include "mki/utils/function_ref.h"

namespace Mki::HostRunner {

/// What the emulated machine reports. Tests change it to see how the library takes others.
struct Machine {
    int driverVersion = CUDART_VERSION;
    int computeCapability = 80;
    int multiprocessors = 3; ///< Few, so that grid-stride loops go round on small tensors.
    int sharedBytes = 99 * 1024;
    int cacheBytes = 4 << 20;
    size_t largestAllocation = size_t{16} << 30;
};

Machine &GetMachine();

/// Checks the launch as a driver does, and runs it to its end.
cudaError_t Launch(const void *kernel, dim3 grid, dim3 block, size_t sharedBytes, FunctionRef<void()> thread);

} // namespace Mki::HostRunner
