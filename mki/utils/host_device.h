#pragma once

/// Marks a function that CPU and CUDA kernels share.
#ifdef __CUDACC__
#define MKI_HOST_DEVICE __host__ __device__
#else
#define MKI_HOST_DEVICE
#endif
