// Adding up the runs of a long sum, for many sums at once. kernels/shared/gemm/matrix_product.h says where they are
// cut.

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

/// One run of a long sum.
struct Run {
    int64_t index = 0;
    bool isLast = false;

    bool ContinuesGroup() const { return index % kRunsPerGroup != 0; }
    bool EndsGroup() const { return isLast || (index + 1) % kRunsPerGroup == 0; }
    bool IsInFirstGroup() const { return index < kRunsPerGroup; }
};

/// `to = from`, or `to += from`, for a whole number of vectors.
inline void MoveSums(const float *from, bool adds, float *to, int64_t count)
{
    const FloatLanes d;
    for (int64_t i = 0; i < count; i += kFloatLanes) {
        hn::Store(hn::Add(adds ? hn::Load(d, to + i) : hn::Zero(d), hn::Load(d, from + i)), d, to + i);
    }
}

/// Takes in the sums of the group that `run` ends. After the last one, `group` holds the whole sums.
inline void MergeGroup(Run run, float *group, float *totals, int64_t count)
{
    if (!run.isLast) {
        MoveSums(group, !run.IsInFirstGroup(), totals, count);
    } else if (!run.IsInFirstGroup()) {
        MoveSums(totals, true, group, count);
    }
}

/// The same for the sums of any run. `kept` has room for `KeptPerSum` × `count` floats.
inline void MergeRun(Run run, float *sums, float *kept, int64_t count)
{
    if (!run.EndsGroup()) {
        MoveSums(sums, run.ContinuesGroup(), kept, count);
        return;
    }
    if (run.ContinuesGroup()) {
        MoveSums(kept, true, sums, count);
    }
    MergeGroup(run, sums, kept + count, count);
}

} // namespace AsdOps::Gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
