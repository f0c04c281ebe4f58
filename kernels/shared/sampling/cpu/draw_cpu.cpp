#include <bit>

#include "kernels/common/scratch.h"
#include "kernels/shared/sampling/sequence_draw.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/sampling/cpu/draw_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Sampling::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = DrawTilingData;
using Floats = hn::ScalableTag<float>;
using Indices = hn::RebindToUnsigned<Floats>;

constexpr int64_t kLanes = kLaneCount<Floats>;
constexpr int64_t kLeaf = Tiling::kCpuLeafTokens;

class Histogram {
public:
    explicit Histogram(RankRange range)
        : range_(range), shift_(std::max(static_cast<int>(std::bit_width(range.last - range.first)) - kBinBits, 0))
    {
    }

    void Add(uint64_t rank, uint64_t mass)
    {
        if (range_.Holds(rank)) {
            Bin &bin = bins_[(rank - range_.first) >> shift_];
            bin = {bin.mass + mass, std::min(bin.first, rank), std::max(bin.last, rank)};
        }
    }

    // Returns the bin in which the budget is reached. Using its actual first and last rank skips rounds that would find
    // only empty ranges.
    RankRange Reach(uint64_t &budget) const
    {
        for (const Bin &bin : bins_) {
            if (bin.mass >= budget) {
                return {bin.first, bin.last};
            }
            budget -= bin.mass;
        }
        return {range_.last, range_.last};
    }

private:
    static constexpr int kBinBits = 8;

    struct Bin {
        uint64_t mass = 0;
        uint64_t first = ~uint64_t{0};
        uint64_t last = 0;
    };

    RankRange range_;
    int shift_;
    Bin bins_[1 << kBinBits];
};

// The `Row` of `DrawToken`. The tokens that may lie in a range are packed into batches, so that the arithmetic sees
// full vectors. Usually one batch has them all, and then serves every later step.
class Row {
public:
    Row(const DrawCall &call, RowPlace place, uint64_t *scratch)
        : call_(call), place_(place), batchMasses_(scratch),
          leafBests_(reinterpret_cast<float *>(batchMasses_ + call_.leaves)),
          batchLeaves_(reinterpret_cast<uint32_t *>(leafBests_ + call_.leaves))
    {
    }

    uint64_t Best()
    {
        uint64_t best = ~uint64_t{0};
        VisitLogits([&](const auto *logits) HWY_ATTR { best = FindBests(logits); });
        ceiling_ = best;
        return best;
    }

    void SetScale(const MassScale &scale) { scale_ = scale; }

    HWY_NOINLINE void Narrow(Measure measure, RankRange &range, uint64_t &budget)
    {
        Histogram histogram(range);
        if (measure == Measure::LEAVES) {
            const float minimum = FloatOfRank(range.last);
            // The leaf's last index stands in for that of its best token, which can only move the cut back.
            for (int64_t leaf = NextLeaf(0, minimum); leaf < call_.leaves; leaf = NextLeaf(leaf + 1, minimum)) {
                histogram.Add(Rank(leafBests_[leaf], leaf * kLeaf + kLeaf - 1, true), 1);
            }
        }
        for (int64_t leaf = 0; measure != Measure::LEAVES && leaf < call_.leaves;) {
            leaf = TakeBatch(range, leaf);
            if (measure == Measure::MASS) {
                WeighBatch(range.last);
            }
            for (int64_t at = 0; at < count_; ++at) {
                histogram.Add(Rank(logits_[at], indices_[at], true), measure == Measure::MASS ? masses_[at] : 1);
            }
        }
        range = histogram.Reach(budget);
    }

    uint64_t Weigh(uint64_t last)
    {
        uint64_t total = 0;
        batches_ = 0;
        for (int64_t leaf = 0; leaf < call_.leaves; ++batches_) {
            batchLeaves_[batches_] = leaf;
            leaf = TakeBatch({ceiling_, last}, leaf);
            total += batchMasses_[batches_] = WeighBatch(last);
        }
        return total;
    }

    int64_t Find(uint64_t last, uint64_t budget)
    {
        const auto reach = [&budget](const uint64_t *masses) {
            int64_t at = 0;
            for (; masses[at] < budget; ++at) {
                budget -= masses[at];
            }
            return at;
        };
        if (const int64_t batch = reach(batchMasses_); batch + 1 != batches_) { // the last one is still here
            TakeBatch({ceiling_, last}, batchLeaves_[batch]);
            WeighBatch(last);
        }
        return indices_[reach(masses_)];
    }

    float Logit(int64_t index) const
    {
        float logit = 0;
        VisitLogits([&](const auto *logits) { logit = static_cast<float>(logits[index * call_.tokenStride]); });
        return logit;
    }

    bool AreProbabilities(const float *numbers, int64_t stride) const
    {
        const Floats d;
        auto isInside = hn::FirstN(d, kLanes);
        for (int64_t at = 0; at < call_.tokens; at += kLanes) {
            const auto some = LoadLanes(d, numbers + at * stride, std::min(kLanes, call_.tokens - at), stride);
            isInside = hn::MaskedLe(hn::MaskedGe(isInside, some, hn::Zero(d)), some, hn::Set(d, 1));
        }
        return hn::AllTrue(d, isInside);
    }

private:
    static constexpr int64_t kFullBatch = 512;
    static constexpr int64_t kCapacity = kFullBatch + kLeaf + kLanes;

    template <class Visit> HWY_INLINE void VisitLogits(const Visit &visit) const
    {
        Mki::VisitDtype<Mki::kFloatDtypes>(call_.logits.dtype, [&]<class T>() { visit(call_.LogitsOf<T>(place_)); });
    }

    // Calls `visit(vector, index)` over a leaf. Lanes past the row's end hold −inf, which is never kept.
    template <class T, class Visit> HWY_INLINE void ForEachVector(const T *logits, int64_t leaf, Visit visit) const
    {
        const Floats d;
        const int64_t first = leaf * kLeaf;
        const int64_t stride = call_.tokenStride;
        if (stride == 1 && first + kLeaf <= call_.tokens) [[likely]] {
            HWY_UNROLL(8)
            for (int64_t at = 0; at < kLeaf; at += kLanes) {
                visit(LoadLanes(d, logits + first + at), first + at);
            }
            return;
        }
        for (int64_t at = first; at < std::min(first + kLeaf, call_.tokens); at += kLanes) {
            const int64_t count = std::min(kLanes, call_.tokens - at);
            const auto some = LoadLanes(d, logits + at * stride, count, stride);
            visit(hn::IfThenElse(hn::FirstN(d, count), some, hn::Neg(hn::Inf(d))), at);
        }
    }

    template <class T> HWY_NOINLINE uint64_t FindBests(const T *logits)
    {
        const Floats d;
        uint64_t bestLeaf = ~uint64_t{0};
        for (int64_t leaf = 0; leaf < call_.leaves; ++leaf) {
            auto largest = hn::Neg(hn::Inf(d));
            auto isNumber = hn::FirstN(d, kLanes);
            ForEachVector(logits, leaf, [&](auto some, int64_t) HWY_ATTR {
                largest = hn::Max(largest, some);
                isNumber = hn::MaskedEq(isNumber, some, some);
            });
            leafBests_[leaf] = hn::AllTrue(d, isNumber) ? hn::ReduceMax(d, largest) : NAN;
            bestLeaf = std::min(bestLeaf, Rank(leafBests_[leaf], leaf, true));
        }
        uint64_t best = ~uint64_t{0};
        const int64_t first = IndexOfRank(bestLeaf) * kLeaf;
        for (int64_t index = first; index < std::min(first + kLeaf, call_.tokens); ++index) {
            best = std::min(best, Rank(static_cast<float>(logits[index * call_.tokenStride]), index, true));
        }
        return best;
    }

    // The first from `leaf` on that has a logit of `minimum` or more.
    HWY_INLINE int64_t NextLeaf(int64_t leaf, float minimum) const
    {
        const Floats d;
        for (; leaf + kLanes <= call_.leaves; leaf += kLanes) {
            const auto reaches = hn::Ge(hn::LoadU(d, leafBests_ + leaf), hn::Set(d, minimum));
            if (!hn::AllFalse(d, reaches)) {
                return leaf + static_cast<int64_t>(hn::FindKnownFirstTrue(d, reaches));
            }
        }
        while (leaf < call_.leaves && leafBests_[leaf] < minimum) {
            ++leaf;
        }
        return leaf;
    }

    template <class T> HWY_NOINLINE int64_t PackBatch(const T *logits, RankRange range, int64_t leaf)
    {
        const Floats d;
        const Indices du;
        const float minimum = FloatOfRank(range.last);
        const auto maximum = hn::Set(d, FloatOfRank(range.first));
        int64_t count = 0;
        for (leaf = NextLeaf(leaf, minimum); leaf < call_.leaves && count < kFullBatch;
             leaf = NextLeaf(leaf + 1, minimum)) {
            ForEachVector(logits, leaf, [&](auto some, int64_t index) HWY_ATTR {
                const auto isInside = hn::And(hn::Ge(some, hn::Set(d, minimum)), hn::Le(some, maximum));
                hn::StoreU(hn::Compress(some, isInside), d, logits_ + count);
                hn::StoreU(hn::Compress(hn::Iota(du, index), hn::RebindMask(du, isInside)), du, indices_ + count);
                count += static_cast<int64_t>(hn::CountTrue(d, isInside));
            });
        }
        hn::StoreU(hn::Neg(hn::Inf(d)), d, logits_ + count);
        hn::StoreU(hn::Zero(du), du, indices_ + count);
        count_ = count;
        return leaf;
    }

    // Makes the batch hold the range's tokens, among others, from `leaf` up to the leaf that it returns.
    int64_t TakeBatch(RankRange range, int64_t leaf)
    {
        if (held_.first <= range.first && range.last <= held_.last) {
            return call_.leaves;
        }
        int64_t next = 0;
        VisitLogits([&](const auto *logits) HWY_ATTR { next = PackBatch(logits, range, leaf); });
        held_ = leaf == 0 && next == call_.leaves ? range : kNoRanks;
        return next;
    }

    HWY_INLINE hn::Vec<Floats> DraftProbsOfBatch(int64_t at) const
    {
        const Floats d;
        if (scale_.draftStride == 1 && call_.tokens <= INT32_MAX) [[likely]] {
            const hn::RebindToSigned<Floats> di;
            return hn::GatherIndex(d, scale_.draftProbs, hn::BitCast(di, hn::Load(Indices(), indices_ + at)));
        }
        HWY_ALIGN float lanes[kLanes];
        for (int64_t lane = 0; lane < kLanes; ++lane) {
            lanes[lane] = scale_.draftProbs[indices_[at + lane] * scale_.draftStride];
        }
        return hn::Load(d, lanes);
    }

    // Gives each token of the batch its mass, or none if it ranks after `last`, and returns the sum.
    HWY_NOINLINE uint64_t WeighBatch(uint64_t last)
    {
        const Floats d;
        const Indices du;
        const hn::ScalableTag<int64_t> wide;
        const auto minimum = hn::Set(d, FloatOfRank(last));
        const auto lastIndex = hn::Set(du, IndexOfRank(last));
        const MassScale scale = scale_;
        auto *masses = reinterpret_cast<int64_t *>(masses_);
        auto sum = hn::Zero(wide);
        for (int64_t at = 0, count = count_; at < count; at += kLanes) {
            const auto some = hn::Load(d, logits_ + at);
            const auto winsTie = hn::RebindMask(d, hn::Le(hn::Load(du, indices_ + at), lastIndex));
            const auto isKept = hn::Or(hn::Gt(some, minimum), hn::And(hn::Eq(some, minimum), winsTie));
            const auto gap = hn::MulSub(some, hn::Set(d, scale.shrink), hn::Set(d, scale.best));
            const auto weight = ExpInRange(hn::Div(hn::IfThenElseZero(isKept, gap), hn::Set(d, scale.temperature)));
            auto mass = hn::IfThenElseZero(isKept, hn::Mul(weight, hn::Set(d, scale.unit)));
            if (scale.draftProbs != nullptr) {
                mass = hn::ZeroIfNegative(hn::NegMulAdd(DraftProbsOfBatch(at), hn::Set(d, scale.total), mass));
            }
            const auto lower = hn::PromoteInRangeLowerTo(wide, mass);
            const auto upper = hn::PromoteInRangeUpperTo(wide, mass);
            hn::Store(lower, wide, masses + at);
            hn::Store(upper, wide, masses + at + kLanes / 2);
            sum = hn::Add(sum, hn::Add(lower, upper));
        }
        return hn::ReduceSum(wide, sum);
    }

    static constexpr RankRange kNoRanks = {1, 0};

    const DrawCall &call_;
    RowPlace place_;
    uint64_t *batchMasses_; // of the last `Weigh`
    float *leafBests_;
    uint32_t *batchLeaves_; // where each of those batches began
    int64_t batches_ = 0;
    uint64_t ceiling_ = 0;
    MassScale scale_;

    RankRange held_ = kNoRanks; // the batch has every token of this range
    int64_t count_ = 0;
    HWY_ALIGN float logits_[kCapacity];
    HWY_ALIGN uint32_t indices_[kCapacity];
    HWY_ALIGN uint64_t masses_[kCapacity];
};

Mki::DataError DrawSequence(const DrawCall &call, int64_t sequence, uint64_t *scratch)
{
    return WriteSequence(call, sequence, [&](int64_t position) HWY_ATTR {
        Row row(call, {sequence, position}, scratch);
        return DrawAt(call, {sequence, position}, row);
    });
}

} // namespace
} // namespace AsdOps::Sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Sampling {
namespace {
HWY_EXPORT(DrawSequence);
} // namespace

Mki::Status DrawOnCpu(const Mki::KernelArgs &args)
{
    const auto call = DrawCall::Of(args);
    const auto draw = HWY_DYNAMIC_POINTER(DrawSequence);
    auto *scratch = ScratchPart<uint64_t>(args);
    ForEachRange(args, call.split, [&](int64_t begin, int64_t end) {
        for (int64_t sequence = begin; sequence < end; ++sequence) {
            draw(call, sequence, scratch + 2 * call.leaves * (begin / call.split.itemsPerTask));
        }
    });
    for (int64_t sequence = 0; sequence < call.sequences; ++sequence) {
        if (call.drawn.At<int64_t>(sequence) < 0) {
            return draw(call, sequence, scratch).ToStatus();
        }
    }
    return {};
}

} // namespace AsdOps::Sampling
#endif
