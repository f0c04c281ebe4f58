#pragma once

// What the GPU's attention kernels keep in shared memory. Tiling needs the sizes.

#include <cstdint>

#include "kernels/common/attention/problem.h"
#include "kernels/common/attention/spans.h"

namespace AsdOps {

inline constexpr int kAttentionThreads = 128;

/// It is followed by the float32 queries, the float32 sums and the float64 totals of `kRows` rows.
struct alignas(16) FewRowsMemory {
    static constexpr int kRows = 8;
    static constexpr int kBlockKeys = kAttentionThreads;
    /// A slab is this many elements of each key, or this many values with an element for each thread.
    static constexpr int kSlabSide = 32;
    static constexpr int kKeyStride = kSlabSide + 4; ///< Spreads the threads' keys over the banks.

    float slab[kBlockKeys * kKeyStride];
    float weights[kRows][kBlockKeys];
    int64_t keyOffsets[kBlockKeys];
    int64_t valueOffsets[kBlockKeys];
    KeyRange visible[kRows];
    int64_t queryOffsets[kRows];
    int64_t maskOffsets[kRows];
    int64_t outOffsets[kRows];
    float maxima[kRows];
    float weightSums[kRows];
    float decays[kRows];
    MergeFactors factors[kRows];
    SoftmaxTotal totals[kRows];

    static constexpr int64_t QueryStride(int64_t headSize) { return RoundUp(headSize, kSlabSide); }
    static constexpr int64_t Bytes(int64_t headSize, int64_t valueSize)
    {
        return sizeof(FewRowsMemory) + kRows * (4 * QueryStride(headSize) + (4 + 8) * valueSize);
    }
};

inline constexpr int kTensorCoreRows = 64;
inline constexpr int kSmallTensorCoreHead = 64;
inline constexpr int kLargeTensorCoreHead = 128;

/// For heads of up to `Size` elements of 16 bits. A block of keys is as long as the tile of rows.
template <int Size> struct alignas(16) TensorCoreMemory {
    static constexpr int kStride = Size + 8;

    uint16_t queries[kTensorCoreRows * kStride];
    uint16_t keys[kTensorCoreRows * kStride];
    uint16_t values[kTensorCoreRows * kStride];
    int64_t queryOffsets[kTensorCoreRows];
    int64_t keyOffsets[kTensorCoreRows];
    int64_t valueOffsets[kTensorCoreRows];
    int64_t maskOffsets[kTensorCoreRows];
    KeyRange visible[kTensorCoreRows];
};

inline bool HasSmallHeads(const AttentionProblem &problem)
{
    return std::max(problem.headSize, problem.valueSize) <= kSmallTensorCoreHead;
}

} // namespace AsdOps
