#pragma once

/// Marks a function that CPU and CUDA kernels share.
#ifdef __CUDACC__
#define MKI_HOST_DEVICE __host__ __device__
#else
#define MKI_HOST_DEVICE
#endif

/// Unrolls a loop of such a function on a GPU, so that the arrays that it indexes stay in registers.
#ifdef __CUDA_ARCH__
#define MKI_UNROLL _Pragma("unroll")
#else
#define MKI_UNROLL
#endif
