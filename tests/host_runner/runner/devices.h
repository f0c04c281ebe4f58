#pragma once

// CUDA's rules for the current device, and for calls that are made during a capture.

#include <cuda_runtime_api.h>

namespace Mki::HostRunner {

/// The devices of the emulated machine, and what the calling thread has done with them.
struct Devices {
    int count = 1;
    int current = 0;
    unsigned started = 0; ///< A bit for each one that was selected or used, and so has a context.
    int waits = 0;
    int busyQueries = 0; ///< How often a stream will still say that it is not ready.
};

Devices &GetDevices();

/// Work can be queued only on a stream of the current device.
cudaError_t CheckStream(cudaStream_t stream);
/// `CheckNotCapturing`, unless the thread is in the relaxed mode.
cudaError_t CheckUnsafeCall();
/// No mode lets a thread wait for the stream that is being captured.
cudaError_t CheckMayWait(cudaStream_t stream);

} // namespace Mki::HostRunner
