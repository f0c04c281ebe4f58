#include <limits>

#include "kernels/multinomial/multinomial/multinomial_kernels.h"
#include "kernels/multinomial/multinomial/row_sampler.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multinomial/multinomial/multinomial_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MultinomialOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

// The sum is in double, because a float total would leave a weight under 2^-24 of it no chance of being drawn.
template <class T> HWY_INLINE double LeafSum(const T *weights, int64_t count, int64_t stride)
{
    const hn::ScalableTag<float> d;
    const hn::ScalableTag<double> wide;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    auto minimum = hn::Zero(d);
    auto lower = hn::Zero(wide);
    auto upper = hn::Zero(wide);
    const auto add = [&](auto some) HWY_ATTR {
        minimum = hn::Min(minimum, some);
        lower = hn::Add(lower, hn::PromoteLowerTo(wide, some));
        upper = hn::Add(upper, hn::PromoteUpperTo(wide, some));
    };
    int64_t at = 0;
    for (; stride == 1 && at + kLanes <= count; at += kLanes) {
        add(LoadLanes(d, weights + at));
    }
    for (; at < count; at += kLanes) {
        add(LoadLanes(d, weights + at * stride, std::min(kLanes, count - at), stride));
    }
    const bool hasNegative = !hn::AllFalse(d, hn::Lt(minimum, hn::Zero(d)));
    return hasNegative ? std::numeric_limits<double>::quiet_NaN() : hn::ReduceSum(wide, hn::Add(lower, upper));
}

template <class T> void SumLeavesOf(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    const auto &tiling = args.Tiling<MultinomialTilingData>();
    const auto memory = SamplerMemory<T>::Of(args);
    for (int64_t row = begin / tiling.leaves; row * tiling.leaves < end; ++row) {
        const RowSampler<T> sampler(tiling, memory, row);
        const int64_t before = row * tiling.leaves;
        for (int64_t leaf = std::max<int64_t>(begin - before, 0); leaf < std::min(end - before, tiling.leaves);
             ++leaf) {
            const int64_t first = leaf * tiling.leafWeights;
            const int64_t count = std::min(tiling.leafWeights, tiling.weights - first);
            sampler.SetLeaf(leaf, LeafSum(sampler.Weights(first), count, tiling.weightStride));
        }
    }
}

void SumLeaves(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(args.launch.GetInDesc(MultinomialTilingData::WEIGHTS).dtype,
                                       [&]<class T>() { SumLeavesOf<T>(args, begin, end); });
}

} // namespace
} // namespace AsdOps::MultinomialOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MultinomialOp {
using namespace Mki;
namespace {

HWY_EXPORT(SumLeaves);

template <class T> Status Draw(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<MultinomialTilingData>();
    const auto memory = SamplerMemory<T>::Of(args);
    ForEachRange(args, tiling.treeSplit, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
            const RowSampler<T> sampler(tiling, memory, row);
            sampler.Clear(0, 1);
            for (int64_t node = tiling.treeLeaves - 1; node > 0; --node) {
                sampler.SumChildren(node);
            }
            if (!tiling.replacement) {
                sampler.DrawAllWithoutReplacement();
            }
        }
    });
    ForEachRange(args, tiling.drawSplit, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin / tiling.samples, draw = begin; draw < end; ++row) {
            const RowSampler<T> sampler(tiling, memory, row);
            for (const int64_t rowEnd = std::min(end, (row + 1) * tiling.samples); draw < rowEnd; ++draw) {
                sampler.DrawWithReplacement(draw - row * tiling.samples);
            }
        }
    });
    for (int64_t row = 0; row < tiling.rows; ++row) {
        if (const RowSampler<T> sampler(tiling, memory, row); sampler.HasFailed()) {
            return sampler.WhyFailed().ToStatus();
        }
    }
    return {};
}

} // namespace

Status MultinomialOnCpu(const KernelArgs &args)
{
    ForEachRange(args, args.Tiling<MultinomialTilingData>().sumSplit,
                 [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(SumLeaves)(args, begin, end); });
    return WithElementType<kFloatDtypes>(args.launch.GetInDesc(MultinomialTilingData::WEIGHTS).dtype,
                                         [&]<class T>() { return Draw<T>(args); });
}

} // namespace AsdOps::MultinomialOp
#endif
