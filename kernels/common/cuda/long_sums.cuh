#pragma once

// Helpers for long dot products, which are added up one K block at a time.

#include "kernels/common/cuda/packet.cuh"

namespace AsdOps {

/// `N` elements `stride` apart, of which `available` exist, and zeros for the others. With none, nothing is read.
template <int N, class T>
__device__ Packet<T, N> LoadOrZero(const T *data, int64_t offset, int64_t stride, int64_t available)
{
    if (available >= N) {
        return Packet<T, N>::Load(data + offset, stride, N);
    }
    Packet<T, N> packet = {};
#pragma unroll
    for (int i = 0; i < N - 1; ++i) {
        if (i < available) {
            packet.values[i] = data[offset + i * stride];
        }
    }
    return packet;
}

/// Adds a K block's sum to the total. The rounding error stays in `blockSum`, as in Kahan summation, so that errors do
/// not pile up.
__device__ inline void FlushKBlock(float &blockSum, float &total)
{
    const float sum = total + blockSum;
    blockSum = isfinite(sum) ? blockSum - (sum - total) : 0;
    total = sum;
}

} // namespace AsdOps
