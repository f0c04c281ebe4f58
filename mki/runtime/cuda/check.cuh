#pragma once

#include <cuda_runtime_api.h>

#include "mki/status.h"

namespace Mki::Cuda {

/// The result of a CUDA runtime call as a status, whose message starts with `StrCat(what...)`.
template <class... Parts> Status Check(cudaError_t error, const Parts &...what)
{
    if (error == cudaSuccess) [[likely]] {
        return {};
    }
    (void)cudaGetLastError(); // clears the error, so that the host's next check does not find it
    return Fail(error == cudaErrorMemoryAllocation ? ErrorCode::RESOURCE_EXHAUSTED : ErrorCode::DEVICE_ERROR, what...,
                ": ", cudaGetErrorString(error));
}

} // namespace Mki::Cuda
