// The steps of flash attention on a single row: scaling, softcap, masking, the online softmax and the final division.

#if defined(MKI_ATTENTION_ROW_STEPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ATTENTION_ROW_STEPS_INL_H
#undef MKI_ATTENTION_ROW_STEPS_INL_H
#else
#define MKI_ATTENTION_ROW_STEPS_INL_H
#endif

#include <algorithm>
#include <concepts>

#include "kernels/common/cpu/math-inl.h"
#include "kernels/shared/attention/cpu/key_block.h"
#include "kernels/shared/attention/cpu/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Attention::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;
using namespace Gemm;

/// Prefetches the same head of a later token. Tokens lie too far apart for the hardware to guess it.
template <class T>
HWY_INLINE void PrefetchLaterRow(const void *data, const HeadStrides &strides, int64_t offset, int64_t size)
{
    constexpr int64_t kTokensAhead = 4;
    constexpr int64_t kWidth = sizeof(T);
    const auto ahead = static_cast<int64_t>((offset + static_cast<uint64_t>(strides.position) * kTokensAhead) * kWidth);
    for (int64_t byte = 0; byte < size * kWidth; byte += kCacheLineBytes) {
        Prefetch<Cache::L2>(static_cast<const std::byte *>(data) + byte, ahead);
    }
}

template <class T> void ReadQuery(const AttentionCall &call, int64_t offset, float scale, float *to)
{
    const FloatLanes d;
    const int64_t stride = call.qStrides.element;
    for (int64_t i = 0; i < call.headSize; i += kFloatLanes) {
        const T *from = static_cast<const T *>(call.q) + offset + i * stride;
        const FloatVector lanes = LoadLanes(d, from, std::min(kFloatLanes, call.headSize - i), stride);
        hn::Store(hn::Mul(lanes, hn::Set(d, scale)), d, to + i);
    }
}

/// `WeightedMean` of each sum.
template <class T> void WriteMeansAs(const AttentionCall &call, const float *sums, float normaliser, int64_t offset)
{
    const FloatLanes d;
    const int64_t stride = call.yStrides.element;
    PrefetchLaterRow<T>(call.y, call.yStrides, offset, stride == 1 ? call.valueSize : 0);
    for (int64_t i = 0; i < call.valueSize; i += kFloatLanes) {
        const FloatVector means = hn::Add(hn::Mul(hn::Load(d, sums + i), hn::Set(d, normaliser)), hn::Zero(d));
        StoreLanes(means, static_cast<T *>(call.y) + offset + i * stride, std::min(kFloatLanes, call.valueSize - i),
                   stride);
    }
}

HWY_NOINLINE inline void WriteMeans(const AttentionCall &call, const float *sums, float normaliser, int64_t offset)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(call.queryDtype,
                                       [&]<class T>() HWY_ATTR { WriteMeansAs<T>(call, sums, normaliser, offset); });
}

/// Merges one split of a row into its float64 totals. The last split leaves the totals in `sums`, rounded to float32.
HWY_NOINLINE inline void MergeSums(MergeFactors factors, bool isFirst, bool isLast, float *sums, double *totals,
                                   int64_t count)
{
    for (int64_t i = 0; i < count && isFirst; ++i) {
        totals[i] = factors.Merge(0, sums[i]);
    }
    for (int64_t i = 0; i < count && !isFirst && !isLast; ++i) {
        totals[i] = factors.Merge(totals[i], sums[i]);
    }
    for (int64_t i = 0; i < count && isLast; ++i) {
        sums[i] = static_cast<float>(factors.Merge(totals[i], sums[i]));
    }
}

/// Multiplies a row's scores by the scales of the keys, or its weights by those of the values. A weight that is masked
/// stays so, since its scale may be NaN.
template <bool AreWeights> HWY_INLINE void ApplyScales(float *numbers, const float *scales)
{
    const FloatLanes d;
    const hn::RebindToUnsigned<FloatLanes> du;
    for (int64_t key = 0; key < kBlockKeys; key += kFloatLanes) {
        const FloatVector number = hn::Load(d, numbers + key);
        const FloatVector scaled = hn::Mul(number, hn::Load(d, scales + key));
        const auto isMasked = hn::Eq(hn::BitCast(du, number), hn::BitCast(du, hn::Set(d, kMaskedWeight)));
        hn::Store(AreWeights ? hn::IfThenElse(hn::RebindMask(d, isMasked), number, scaled) : scaled, d, numbers + key);
    }
}

HWY_NOINLINE inline void CapScores(float *scores, KeyRange keys, float cap)
{
    const FloatLanes d;
    for (int64_t key = keys.begin & -kFloatLanes; key < keys.end; key += kFloatLanes) {
        const FloatVector caps = hn::Set(d, cap);
        hn::Store(hn::Mul(Tanh(hn::Div(hn::Load(d, scores + key), caps)), caps), d, scores + key);
    }
}

template <class T> HWY_NOINLINE void MaskScores(float *scores, int64_t keys, const T *mask, int64_t stride)
{
    const FloatLanes d;
    const FloatVector masked = hn::Set(d, kMaskedScore);
    for (int64_t key = 0; key < keys; key += kFloatLanes) {
        const FloatVector score = hn::Load(d, scores + key);
        const auto entries = LoadLanes(d, mask + key * stride, std::min(kFloatLanes, keys - key), stride);
        if constexpr (std::same_as<T, bool>) {
            hn::Store(hn::IfThenElse(MaskOf(d, entries), score, masked), d, scores + key);
        } else {
            hn::Store(hn::IfThenElse(hn::Eq(entries, masked), masked, hn::Add(score, entries)), d, scores + key);
        }
    }
}

template <class T> RowKeys ScanMaskRowOf(const T *mask, int64_t keys, int64_t stride)
{
    const FloatLanes d;
    const int shift = RowKeys::SegmentShift(keys);
    const auto load = [&](int64_t key) HWY_ATTR { // as a float mask, with −inf past the end
        const int64_t count = std::min(kFloatLanes, keys - key);
        const auto entries = LoadLanes(d, mask + key * stride, count, stride);
        if constexpr (std::same_as<T, bool>) {
            return hn::IfThenZeroElse(MaskOf(d, entries), hn::Set(d, kMaskedScore));
        } else {
            return hn::IfThenElse(hn::FirstN(d, count), entries, hn::Set(d, kMaskedScore));
        }
    };
    const auto isKept = [&](FloatVector entries)
                            HWY_ATTR { return hn::Not(hn::Eq(entries, hn::Set(d, kMaskedScore))); };
    MaskScan scan;
    int64_t firstVector = -1;
    int64_t lastVector = -1;
    for (int64_t key = 0; key < keys; key += kFloatLanes) {
        if (const FloatVector entries = load(key); !hn::AllFalse(d, isKept(entries))) {
            firstVector = firstVector < 0 ? key : firstVector;
            lastVector = key;
            scan.segments |= uint64_t{1} << (key >> shift);
            scan.neutral += static_cast<int64_t>(hn::CountTrue(d, hn::Eq(entries, hn::Zero(d))));
        }
    }
    if (firstVector >= 0) {
        scan.range = {firstVector + hn::FindFirstTrue(d, isKept(load(firstVector))),
                      lastVector + hn::FindLastTrue(d, isKept(load(lastVector))) + 1};
    }
    return scan.Result();
}

/// Masks the keys that a row does not see, and returns its new running maximum. The maximum may drop a NaN score, but
/// that key's weight is still NaN.
HWY_INLINE float RaiseMax(float *scores, KeyRange seen, float earlierMax)
{
    const FloatLanes d;
    FloatVector max = hn::Set(d, earlierMax);
    for (int64_t key = 0; key < kBlockKeys; key += kFloatLanes) {
        FloatVector score = hn::Load(d, scores + key);
        if (seen.end - seen.begin != kBlockKeys) {
            const FloatVector keys = hn::Iota(d, key);
            const auto isSeen = hn::And(hn::Ge(keys, hn::Set(d, static_cast<float>(seen.begin))),
                                        hn::Lt(keys, hn::Set(d, static_cast<float>(seen.end))));
            score = hn::IfThenElse(isSeen, score, hn::Set(d, kMaskedScore));
            hn::Store(score, d, scores + key);
        }
        max = hn::Max(max, score);
    }
    return hn::ReduceMax(d, max);
}

/// Turns a row's scores into the weights exp(score − max), and adds them to its rescaled sum of weights. For
/// `Bf16Pairs` it leaves them in pairs.
template <class Terms> HWY_INLINE void Weigh(float *scores, float max, float rescale, float *weightSums)
{
    const FloatLanes d;
    FloatVector sum = hn::Mul(hn::Load(d, weightSums), hn::Set(d, rescale));
    const auto weigh = [&](int64_t key) HWY_ATTR {
        const FloatVector score = hn::Load(d, scores + key);
        const FloatVector weights = ExpOrZero(hn::Sub(score, hn::Set(d, max)), kMinLogWeight);
        sum = hn::Add(sum, weights);
        return hn::IfThenElse(hn::Eq(score, hn::Set(d, kMaskedScore)), hn::Set(d, kMaskedWeight), weights);
    };
#pragma GCC unroll 2
    for (int64_t key = 0; key < kBlockKeys; key += 2 * kFloatLanes) {
        const FloatVector first = weigh(key);
        const FloatVector second = weigh(key + kFloatLanes);
        if constexpr (std::same_as<Terms, Bf16Pairs>) {
            hn::Store(Bf16Pairs::Round(first, second), d, scores + key / 2);
        } else {
            hn::Store(first, d, scores + key);
            hn::Store(second, d, scores + key + kFloatLanes);
        }
    }
    hn::Store(sum, d, weightSums);
}

} // namespace AsdOps::Attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
