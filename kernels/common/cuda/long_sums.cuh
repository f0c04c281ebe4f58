#pragma once

// The terms of a long sum, and its runs.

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

/// Moves a run into its total. What rounding leaves behind stays in `run`, so that the total's errors do not pile up.
__device__ inline void CloseRun(float &run, float &total)
{
    const float sum = total + run;
    run = isfinite(sum) ? run - (sum - total) : 0;
    total = sum;
}

} // namespace AsdOps
