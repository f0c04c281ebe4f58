#pragma once

// The GPU half of `Teams`.

#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/common/teams.h"

namespace AsdOps {

/// This thread's place in its team.
__device__ inline int MemberOf(const Teams &teams) { return static_cast<int>(threadIdx.x) & (teams.size - 1); }

/// Calls `visit(item, isLive)` for each item of this thread's team. Warps stay whole, so that `visit` may shuffle: a
/// team that has no item left gets item 0, and must not write.
template <class Visit> __device__ void ForEachItem(const Teams &teams, Visit visit)
{
    const int shift = __ffs(teams.size) - 1;
    for (int64_t thread = GridThread(); (thread & -kWarpThreads) >> shift < teams.items; thread += GridThreads()) {
        const bool isLive = thread >> shift < teams.items;
        visit(isLive ? thread >> shift : 0, isLive);
    }
}

} // namespace AsdOps
