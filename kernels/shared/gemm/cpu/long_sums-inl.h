// Adding up the K blocks of many long sums at once. kernels/shared/gemm/matrix_product.h says where K is cut.

#if defined(MKI_LONG_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_LONG_SUMS_INL_H
#undef MKI_LONG_SUMS_INL_H
#else
#define MKI_LONG_SUMS_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/shared/gemm/cpu/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Gemm::HWY_NAMESPACE {

/// The place of one K block in a long sum.
struct KBlock {
    int64_t index = 0;
    bool isLast = false;

    bool ContinuesGroup() const { return index % kKBlocksPerGroup != 0; }
    bool EndsGroup() const { return isLast || (index + 1) % kKBlocksPerGroup == 0; }
    bool IsInFirstGroup() const { return index < kKBlocksPerGroup; }
};

/// `to = from`, or `to += from`, for a whole number of vectors.
inline void MoveSums(const float *from, bool adds, float *to, int64_t count)
{
    const FloatLanes d;
    for (int64_t i = 0; i < count; i += kFloatLanes) {
        hn::Store(hn::Add(adds ? hn::Load(d, to + i) : hn::Zero(d), hn::Load(d, from + i)), d, to + i);
    }
}

/// Adds in the sums of the group of K blocks that `blockOfK` ends. After the last one, `group` holds the whole sums.
inline void MergeGroup(KBlock blockOfK, float *group, float *totals, int64_t count)
{
    if (!blockOfK.isLast) {
        MoveSums(group, !blockOfK.IsInFirstGroup(), totals, count);
    } else if (!blockOfK.IsInFirstGroup()) {
        MoveSums(totals, true, group, count);
    }
}

/// Does the same for the sums of any K block. `kept` has room for `KeptPerSum` × `count` floats.
inline void MergeKBlock(KBlock blockOfK, float *sums, float *kept, int64_t count)
{
    if (!blockOfK.EndsGroup()) {
        MoveSums(sums, blockOfK.ContinuesGroup(), kept, count);
        return;
    }
    if (blockOfK.ContinuesGroup()) {
        MoveSums(kept, true, sums, count);
    }
    MergeGroup(blockOfK, sums, kept + count, count);
}

} // namespace AsdOps::Gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
