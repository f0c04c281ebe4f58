#include <cmath>
#include <limits>

#include "kernels/common/scratch.h"
#include "kernels/merge_attention/merge/tiling/merge_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/merge_attention/merge/merge_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MergeAttentionOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using MergeLanes = hn::ScalableTag<float>;
constexpr int64_t kMergeLanes = kLaneCount<MergeLanes>;

// Leaves the softmax over the parts in `weights [part, head]`, with a head in each lane, and stores the log-sum-exp. A
// part that is skipped weighs 0, and any other at least the least normal number, so that its infinities stay.
void WeighParts(const MergeCall &call, int64_t token, int64_t firstHead, int64_t heads, float *weights)
{
    const MergeLanes d;
    const auto nothing = hn::Neg(hn::Inf(d));
    const auto lseOf = [&](int64_t part) HWY_ATTR {
        return LoadLanes(d, &call.partLse.At<float>(part, token, firstHead), heads, call.partLse.strides[2]);
    };
    auto max = hn::Set(d, std::numeric_limits<float>::lowest());
    for (int64_t part = 0; part < call.parts; ++part) {
        max = hn::IfThenElse(hn::Gt(lseOf(part), max), lseOf(part), max);
    }
    auto sum = hn::Zero(d);
    for (int64_t part = 0; part < call.parts; ++part) {
        const auto weight = ExpOrZero(hn::Sub(lseOf(part), max));
        hn::Store(weight, d, weights + part * kMergeLanes);
        sum = hn::Add(sum, weight);
    }
    for (int64_t part = 0; part < call.parts; ++part) {
        const auto share = hn::Div(hn::Load(d, weights + part * kMergeLanes), sum);
        hn::Store(hn::IfThenZeroElse(hn::Eq(lseOf(part), nothing), AtLeast(share, std::numeric_limits<float>::min())),
                  d, weights + part * kMergeLanes);
    }
    StoreLanes(hn::Add(max, Log(sum)), &call.lse.At<float>(token, firstHead), heads, call.lse.strides[1]);
}

// Adds up `Vectors` vectors of one head from `first` on. Only a single vector may be partial or have gaps.
template <class T, int64_t Vectors>
HWY_INLINE void AddParts(const MergeCall &call, const T *parts, T *y, int64_t first, const float *weights)
{
    const MergeLanes d;
    const int64_t count = Vectors == 1 ? std::min(kMergeLanes, call.valueSize - first) : kMergeLanes;
    const int64_t fromStride = Vectors == 1 ? call.partY.strides[3] : 1;
    const int64_t toStride = Vectors == 1 ? call.y.strides[2] : 1;
    hn::Vec<MergeLanes> sums[Vectors];
    for (auto &sum : sums) {
        sum = hn::Zero(d);
    }
    for (int64_t part = 0; part < call.parts; ++part) {
        const float weight = weights[part * kMergeLanes];
        const T *from = parts + part * call.partY.strides[0] + first * fromStride;
        for (int64_t i = 0; i < Vectors && weight != 0; ++i) {
            sums[i] = hn::MulAdd(hn::Set(d, weight), LoadLanes(d, from + i * kMergeLanes, count, fromStride), sums[i]);
        }
    }
    for (int64_t i = 0; i < Vectors; ++i) {
        StoreLanes(sums[i], y + first * toStride + i * kMergeLanes, count, toStride);
    }
}

template <class T> void MergeHead(const MergeCall &call, int64_t token, int64_t head, const float *weights)
{
    constexpr int64_t kVectors = 4;
    const T *parts = call.parts != 0 ? &call.partY.At<T>(0, token, head) : nullptr;
    T *y = &call.y.At<T>(token, head);
    const bool isDense = call.partY.strides[3] == 1 && call.y.strides[2] == 1;
    int64_t first = 0;
    for (; isDense && first + kVectors * kMergeLanes <= call.valueSize; first += kVectors * kMergeLanes) {
        AddParts<T, kVectors>(call, parts, y, first, weights);
    }
    for (; first < call.valueSize; first += kMergeLanes) {
        AddParts<T, 1>(call, parts, y, first, weights);
    }
}

void MergeTokens(const MergeCall &call, int64_t begin, int64_t end, float *weights)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(call.y.dtype, [&]<class T>() HWY_ATTR {
        for (int64_t token = begin; token < end; ++token) {
            for (int64_t firstHead = 0; firstHead < call.heads; firstHead += kMergeLanes) {
                const int64_t heads = std::min(kMergeLanes, call.heads - firstHead);
                WeighParts(call, token, firstHead, heads, weights);
                for (int64_t head = 0; head < heads && call.valueSize != 0; ++head) {
                    MergeHead<T>(call, token, firstHead + head, call.parts != 0 ? weights + head : nullptr);
                }
            }
        }
    });
}

} // namespace
} // namespace AsdOps::MergeAttentionOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MergeAttentionOp {

HWY_EXPORT(MergeTokens);

Mki::Status MergeOnCpu(const Mki::KernelArgs &args)
{
    const auto call = MergeCall::Of(args);
    ForEachRange(args, call.split, [&](int64_t begin, int64_t end) {
        float *weights = ScratchPart<float>(args, begin / call.split.itemsPerTask * call.parts * kCacheLineBytes);
        HWY_DYNAMIC_DISPATCH(MergeTokens)(call, begin, end, weights);
    });
    return {};
}

} // namespace AsdOps::MergeAttentionOp
#endif
