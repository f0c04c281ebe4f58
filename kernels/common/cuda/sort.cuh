#pragma once

// Sorting integer keys, no two of which are equal: blocks sort runs in shared memory, and launches merge them in pairs.

#include <utility>

#include "kernels/common/cuda/packet.cuh"

namespace AsdOps {

template <class Key> __device__ int64_t CountBelow(const Key *sorted, int64_t count, Key key)
{
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        if (sorted[middle] < key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/// A block of whole warps sorts each `run` of `count` keys. Both are powers of two. It ends with a barrier, and has one
/// before it reads a key.
template <class Key> __device__ void BitonicSort(Key *keys, unsigned count, unsigned run)
{
    for (unsigned size = 2; size <= run; size *= 2) {
        for (unsigned gap = size / 2; gap > 0; gap /= 2) {
            // A warp has 64 neighbouring keys to itself, once this gap and the last are both within them.
            if (gap >= 32 || size == 2) {
                __syncthreads();
            } else {
                __syncwarp();
            }
            for (unsigned pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
                const unsigned low = 2 * pair - (pair & (gap - 1));
                const Key a = keys[low];
                const Key b = keys[low + gap];
                if ((a > b) == ((low & size & (run - 1)) == 0)) {
                    keys[low] = b;
                    keys[low + gap] = a;
                }
            }
        }
    }
    __syncthreads();
}

template <class Key> __device__ void BitonicSort(Key *keys, unsigned count) { BitonicSort(keys, count, count); }

/// Lines of keys, end to end, each of which is made of sorted runs.
struct SortedRuns {
    int64_t lines;
    int64_t length;
    int64_t run;  ///< A power of two.
    int64_t keep; ///< Only this many keys from the start of each run are read or written.
};

namespace Detail {

// A key's place in two merged runs is its place in its own, plus the smaller keys of the other.
template <class Key> __global__ void MergeRunPairs(const Key *from, Key *to, const SortedRuns runs)
{
    const int64_t kept = min(runs.run, runs.keep);
    const int64_t slotsPerLine = CeilDiv(runs.length, runs.run) * kept;
    for (int64_t slot = GridThread(); slot < runs.lines * slotsPerLine; slot += GridThreads()) {
        const int64_t line = slot / slotsPerLine * runs.length;
        const int64_t own = slot % slotsPerLine / kept * runs.run;
        const int64_t within = slot % kept;
        if (own + within >= runs.length) {
            continue;
        }
        const Key key = from[line + own + within];
        const int64_t other = min(own ^ runs.run, runs.length);
        const int64_t place = within + CountBelow(from + line + other, min(kept, runs.length - other), key);
        if (place < runs.keep) {
            to[line + (own & ~runs.run) + place] = key;
        }
    }
}

} // namespace Detail

/// Queues merges until each line is one run. `spare` is as large as `keys`, and the result says which of them has it.
template <class Key>
Mki::Result<Key *> MergeRuns(const Mki::KernelArgs &args, const LaunchShape &shape, Key *keys, Key *spare,
                             SortedRuns runs)
{
    for (; runs.run < runs.length; runs.run *= 2) {
        MKI_RETURN_IF_ERROR(Launch(Detail::MergeRunPairs<Key>, shape, args, keys, spare, runs));
        std::swap(keys, spare);
    }
    return keys;
}

} // namespace AsdOps
