#include <atomic>

#include "kernels/common/scratch.h"
#include "kernels/moe_route/route/route_call.h"
#include "kernels/shared/gemm/cpu/float_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/moe_route/route/route_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MoeRouteOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using ScoreLanes = hn::ScalableTag<float>;
using KeyLanes = hn::RebindToUnsigned<ScoreLanes>;
using Scores = hn::Vec<ScoreLanes>;
constexpr int64_t kLanes = kLaneCount<ScoreLanes>;

// `OrderKey` for numbers that are not NaN.
HWY_INLINE hn::Vec<KeyLanes> KeysOf(Scores values)
{
    const KeyLanes d;
    const auto magnitude = hn::BitCast(d, hn::Abs(values));
    const auto zero = hn::Set(d, uint32_t{1} << 31);
    return hn::IfThenElse(hn::RebindMask(d, hn::IsNegative(values)), hn::Sub(zero, magnitude),
                          hn::Add(zero, magnitude));
}

// Returns the first of the largest keys, and takes it out of the running.
int64_t TakeBest(uint32_t *keys, int64_t count)
{
    const KeyLanes d;
    auto best = hn::Zero(d);
    for (int64_t i = 0; i < count; i += kLanes) {
        best = hn::Max(best, hn::Load(d, keys + i));
    }
    best = hn::MaxOfLanes(d, best);
    for (int64_t i = 0;; i += kLanes) {
        const auto some = hn::Load(d, keys + i);
        if (const intptr_t lane = hn::FindFirstTrue(d, hn::Eq(some, best)); lane >= 0) {
            // A whole vector is stored, or the next load would have to wait for the store to retire.
            hn::Store(hn::IfThenZeroElse(hn::Eq(hn::Iota(d, 0), hn::Set(d, lane)), some), d, keys + i);
            return i + lane;
        }
    }
}

class Router {
public:
    Router(const RouteCall &call, float *scratch, int64_t rowFloats)
        : call_(call), count_(call.expertCount), logits_(scratch), bias_(scratch + rowFloats),
          keys_(reinterpret_cast<uint32_t *>(scratch + 2 * rowFloats)), groupKeys_(keys_ + rowFloats)
    {
        std::fill_n(bias_, rowFloats, 0.0F);
        std::fill_n(groupKeys_, rowFloats, kNoKey);
        Gemm::WidenRows({call.bias, 0, {0, call.bias.strides[0]}, 1, count_}, bias_, 0);
    }

    /// Returns false if a score is NaN.
    bool Route(int64_t token)
    {
        Gemm::WidenRows({call_.logits, call_.logits.Offset(token), {0, call_.logits.strides[1]}, 1, count_}, logits_,
                        0);
        if (call_.IsSoftmax()) {
            MeasureSoftmax();
        }
        if (!FindKeys()) {
            return false;
        }
        if (call_.DropsGroups()) {
            DropGroups();
        }
        for (int64_t choice = 0; choice < call_.param.k; ++choice) {
            call_.experts.At<int64_t>(token, choice) = TakeBest(keys_, count_);
        }
        Weigh(token);
        return true;
    }

private:
    HWY_INLINE auto Exist(int64_t first) const { return hn::FirstN(ScoreLanes(), count_ - first); }
    HWY_INLINE Scores Logits(int64_t first) const { return hn::Load(ScoreLanes(), logits_ + first); }
    HWY_INLINE Scores Exponentials(int64_t first) const
    {
        return ExpOrZero(hn::IfThenElseZero(Exist(first), hn::Sub(Logits(first), hn::Set(ScoreLanes(), largest_))));
    }

    void MeasureSoftmax()
    {
        const ScoreLanes d;
        Scores largest = hn::Neg(hn::Inf(d));
        for (int64_t i = 0; i < count_; i += kLanes) {
            largest = hn::IfThenElse(Exist(i), hn::Max(largest, Logits(i)), largest);
        }
        largest_ = hn::ReduceMax(d, largest);
        Scores sum = hn::Zero(d);
        for (int64_t i = 0; i < count_; i += kLanes) {
            sum = hn::Add(sum, hn::IfThenElseZero(Exist(i), Exponentials(i)));
        }
        sum_ = hn::ReduceSum(d, sum);
    }

    bool FindKeys()
    {
        const ScoreLanes d;
        auto isNaN = hn::IsNaN(hn::Set(d, sum_));
        for (int64_t i = 0; i < count_; i += kLanes) {
            Scores ranked = Logits(i);
            if (!call_.RanksByLogits()) {
                ranked =
                    call_.IsSoftmax() ? hn::Div(Exponentials(i), hn::Set(d, sum_)) : Apply(On<Fn::Sigmoid>(), ranked);
                ranked = hn::Add(ranked, hn::Load(d, bias_ + i));
            }
            isNaN = hn::Or(isNaN, hn::IsNaN(ranked));
            hn::Store(hn::IfThenElseZero(hn::RebindMask(KeyLanes(), Exist(i)), KeysOf(ranked)), KeyLanes(), keys_ + i);
        }
        return hn::AllFalse(d, isNaN);
    }

    void DropGroups()
    {
        for (int group = 0; group < call_.param.groups; ++group) {
            groupKeys_[group] = call_.KeyOfGroup(keys_, group);
        }
        for (int64_t kept = 0; kept < call_.param.keptGroups; ++kept) {
            TakeBest(groupKeys_, call_.param.groups);
        }
        for (int64_t group = 0; group < call_.param.groups; ++group) {
            std::fill_n(keys_ + group * call_.GroupSize(), groupKeys_[group] != kNoKey ? call_.GroupSize() : 0, kNoKey);
        }
    }

    void Weigh(int64_t token) const
    {
        double sum = 0;
        for (int64_t choice = 0; choice < call_.param.k && call_.param.renormalize; ++choice) {
            sum += call_.Score(token, choice, largest_);
        }
        for (int64_t choice = 0; choice < call_.param.k; ++choice) {
            call_.weights.At<float>(token, choice) = call_.Weight(call_.Score(token, choice, largest_), sum, sum_);
        }
    }

    const RouteCall &call_;
    int64_t count_;
    float *logits_;
    float *bias_;
    uint32_t *keys_;
    uint32_t *groupKeys_;
    float largest_ = 0;
    float sum_ = 1;
};

// Returns the first token with a NaN score, or the number of all tokens.
int64_t RouteTokens(const RouteCall &call, float *scratch, int64_t rowFloats, int64_t begin, int64_t end)
{
    Router router(call, scratch, rowFloats);
    int64_t firstBad = call.tokens;
    for (int64_t token = begin; token < end; ++token) {
        const bool isLive = token < call.LiveTokens();
        if (!isLive || !router.Route(token)) {
            firstBad = isLive ? std::min(firstBad, token) : firstBad;
            for (int64_t choice = 0; choice < call.param.k; ++choice) {
                call.Skip(token, choice);
            }
        }
    }
    return firstBad;
}

} // namespace
} // namespace AsdOps::MoeRouteOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MoeRouteOp {

HWY_EXPORT(RouteTokens);

Mki::Status MoeRouteOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<MoeRouteTilingData>();
    const auto call = RouteCall::Of(args);
    std::atomic<int64_t> firstBad = call.tokens;
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        float *scratch = ScratchPart<float>(args) +
                         begin / tiling.split.itemsPerTask * MoeRouteTilingData::kScratchRows * tiling.rowFloats;
        const int64_t own = HWY_DYNAMIC_DISPATCH(RouteTokens)(call, scratch, tiling.rowFloats, begin, end);
        for (int64_t known = firstBad; own < known && !firstBad.compare_exchange_weak(known, own);) {
        }
    });
    if (call.IsCountBad()) {
        return Mki::DataError{&kBadTokenCount, {call.GivenCount(), call.tokens}}.ToStatus();
    }
    return Mki::DataError{firstBad < call.tokens ? &kUndefinedScores : nullptr, {firstBad}}.ToStatus();
}

} // namespace AsdOps::MoeRouteOp
#endif
