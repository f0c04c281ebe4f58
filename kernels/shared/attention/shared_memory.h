#pragma once

// What the GPU's attention kernels keep in shared memory. Tiling needs the sizes.

#include <cstdint>

#include "kernels/shared/attention/schedule.h"
#include "kernels/shared/attention/split_kv.h"

namespace AsdOps::Attention {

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
    float keyScales[kBlockKeys]; ///< These two are for an int8 cache.
    float valueScales[kBlockKeys];
    KeyRange visible[kRows];
    int64_t queryOffsets[kRows];
    int64_t maskOffsets[kRows];
    int64_t outOffsets[kRows];
    float maxima[kRows];
    float weightSums[kRows];
    float rescales[kRows];
    MergeFactors factors[kRows];
    SoftmaxTotal totals[kRows];

    static constexpr int64_t QueryStride(int64_t headSize) { return RoundUp(headSize, kSlabSide); }
    static constexpr int64_t Bytes(int64_t headSize, int64_t valueSize)
    {
        return sizeof(FewRowsMemory) + kRows * (4 * QueryStride(headSize) + (4 + 8) * valueSize);
    }
};

/// The head of latent attention (MLA).
inline constexpr int kMaxTensorCoreHead = 576;

/// Both are null for a key that must not be read.
struct alignas(16) KeyAddresses {
    const void *k;
    const void *v;
};

/// The tensor-core kernel's shared memory, for heads of up to `Size` elements of 16 bits. A stage has the keys of one
/// step, then their values.
template <int Size> struct alignas(16) TensorCoreMemory {
    /// No warp has the registers for a head of latent attention, so all four share 16 rows, each with a quarter of the
    /// elements. They add up their scores through `partialScores`.
    static constexpr bool kSharesRows = Size == kMaxTensorCoreHead;
    static constexpr int kRows = kSharesRows ? 16 : 64;
    static constexpr int kKeys = kSharesRows ? 16 : 8192 / Size;
    /// Queries pass through the second stage on their way to registers, unless they stay in a third.
    static constexpr bool kKeepsQueries = Size == 256;
    static constexpr int kStageOfQueries = kKeepsQueries ? 2 : 1;

    uint16_t stages[kStageOfQueries + 1][2 * kKeys * Size];
    KeyAddresses addresses[2][kKeys];
    /// Registers are too few to hold these.
    KeyAddresses head;
    WorkItem item;
    int64_t sequence;
    KeyRange interior;
    KeyRange seenByWarp[kAttentionThreads / kWarpThreads];
    bool isAdjusted;
    float partialScores[kSharesRows ? 8 : 1][kSharesRows ? kAttentionThreads : 1];
    int64_t queryOffsets[kRows];
    int64_t maskOffsets[kRows];
    KeyRange visible[kRows];
};

/// Returns `visit.operator()<Size>()` for the least size that holds the heads.
template <class Visit> auto VisitTensorCoreHead(const AttentionProblem &problem, const Visit &visit)
{
    const int64_t size = std::max(problem.headSize, problem.valueSize);
    return size <= 64    ? visit.template operator()<64>()
           : size <= 128 ? visit.template operator()<128>()
           : size <= 256 ? visit.template operator()<256>()
                         : visit.template operator()<kMaxTensorCoreHead>();
}

} // namespace AsdOps::Attention
