// Decodes and prefills run the same arithmetic, with a key in each lane, which is what makes them agree in every bit.
#include <algorithm>
#include <limits>

#include "kernels/common/attention/cpu/driver.h"
#include "kernels/common/attention/cpu/key_block.h"
#include "kernels/common/attention/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/common/attention/cpu/attention_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/attention/cpu/panels-inl.h"
#include "kernels/common/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

using Mki::kFloatDtypes;
using Mki::VisitDtype;

constexpr int64_t kMostRows = AttentionTaskLayout::kMostRows;
constexpr float kMasked = -std::numeric_limits<float>::infinity();

template <class T> void ReadQuery(const AttentionCall &call, int64_t offset, float *to)
{
    const FloatLanes d;
    const int64_t stride = call.qStrides.element;
    for (int64_t i = 0; i < call.headSize; i += kFloatLanes) {
        const T *from = static_cast<const T *>(call.q) + offset + i * stride;
        const FloatVector lanes = LoadLanes(d, from, std::min(kFloatLanes, call.headSize - i), stride);
        hn::Store(hn::Mul(lanes, hn::Set(d, call.scale)), d, to + i);
    }
}

// `WeightedMean` of each sum.
template <class T> void WriteMeansAs(const AttentionCall &call, const float *sums, float normaliser, int64_t offset)
{
    const FloatLanes d;
    const int64_t stride = call.yStrides.element;
    for (int64_t i = 0; i < call.valueSize; i += kFloatLanes) {
        const FloatVector means = hn::Add(hn::Mul(hn::Load(d, sums + i), hn::Set(d, normaliser)), hn::Zero(d));
        StoreLanes(means, static_cast<T *>(call.y) + offset + i * stride, std::min(kFloatLanes, call.valueSize - i),
                   stride);
    }
}

HWY_NOINLINE void WriteMeans(const AttentionCall &call, const float *sums, SoftmaxTotal total, int64_t offset)
{
    VisitDtype<kFloatDtypes>(call.queryDtype,
                             [&]<class T>() HWY_ATTR { WriteMeansAs<T>(call, sums, total.Normaliser(), offset); });
}

HWY_NOINLINE void MergeSums(MergeFactors factors, const float *sums, double *totals, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        totals[i] = factors.Merge(totals[i], sums[i]);
    }
}

HWY_NOINLINE void CapScores(float *scores, KeyRange keys, float cap)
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
    const FloatVector masked = hn::Set(d, kMasked);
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

// One step of a row's online softmax. It turns scores into weights, and returns by how much earlier ones decay.
HWY_INLINE float Weigh(float *scores, KeyRange seen, float &max, float *weightSums)
{
    constexpr int64_t kVectors = kBlockKeys / kFloatLanes;
    const FloatLanes d;
    FloatVector lanes[kVectors];
    for (int64_t i = 0; i < kVectors; ++i) {
        lanes[i] = hn::Load(d, scores + i * kFloatLanes);
    }
    if (seen.end - seen.begin != kBlockKeys) {
        const FloatVector begin = hn::Set(d, static_cast<float>(seen.begin));
        const FloatVector end = hn::Set(d, static_cast<float>(seen.end));
        for (int64_t i = 0; i < kVectors; ++i) {
            const FloatVector keys = hn::Iota(d, i * kFloatLanes);
            lanes[i] = hn::IfThenElse(hn::And(hn::Ge(keys, begin), hn::Lt(keys, end)), lanes[i], hn::Set(d, kMasked));
        }
    }
    // A NaN may get lost here, but not in its own weight.
    const FloatVector earlierMax = hn::Set(d, max);
    FloatVector newMax = earlierMax;
    for (const FloatVector &score : lanes) {
        newMax = hn::Max(newMax, score);
    }
    newMax = hn::MaxOfLanes(d, newMax);
    const FloatVector decay = ExpOrZero(hn::Sub(earlierMax, newMax), kLeastLogWeight);
    FloatVector sum = hn::Mul(hn::Load(d, weightSums), decay);
#pragma GCC unroll 4
    for (int64_t i = 0; i < kVectors; ++i) {
        const FloatVector weights = ExpOrZero(hn::Sub(lanes[i], newMax), kLeastLogWeight);
        hn::Store(weights, d, scores + i * kFloatLanes);
        sum = hn::Add(sum, weights);
    }
    hn::Store(sum, d, weightSums);
    max = hn::GetLane(newMax);
    return hn::GetLane(decay);
}

// The rows of all the item's heads are its states: those of its first head, then those of the next.
class ItemAttender {
public:
    ItemAttender(const AttentionTask &task, const WorkItem &item)
        : task_(task), call_(task.call), layout_(task.layout), item_(item), states_(item.heads * item.rows)
    {
    }

    void Attend()
    {
        if (!item_.keys.IsEmpty()) {
            ReadQueries();
        }
        const int64_t firstKey = item_.keys.begin & -kSpanKeys;
        if (item_.keys.end > firstKey + kSpanKeys) {
            AttendSpans(firstKey);
            return;
        }
        AttendSpan(firstKey);
        for (int64_t state = 0; state < states_; ++state) {
            if (!item_.IsSplit()) {
                WriteMeans(call_, Sums(state), {maxima_[state], Weight(state)}, Offset(call_.yStrides, state));
                continue;
            }
            float *partial = task_.schedule.Partial(call_, *item_.work, item_.span, Head(state), Row(state));
            partial[PARTIAL_MAX] = maxima_[state];
            partial[PARTIAL_WEIGHT] = Weight(state);
            std::copy_n(Sums(state), call_.valueSize, partial + PARTIAL_SUMS);
        }
    }

private:
    int64_t Head(int64_t state) const { return item_.firstHead + state / item_.rows; }
    int64_t Row(int64_t state) const { return item_.firstRow + state % item_.rows; }
    int64_t Offset(const HeadStrides &strides, int64_t state) const
    {
        return call_.RowOffset(strides, item_.work->sequence, Head(state), Row(state));
    }
    float *Query(int64_t state) const { return task_.scratch + state * layout_.queryStride; }
    float *Sums(int64_t state) const { return task_.scratch + layout_.sumsAt + state * layout_.sumStride; }
    float *Weights(int64_t row) const { return task_.scratch + layout_.weightsAt + row * kBlockKeys; }
    float Weight(int64_t state) const
    {
        return hn::ReduceSum(FloatLanes(), hn::Load(FloatLanes(), weightSums_[state]));
    }

    void ReadQueries()
    {
        for (int64_t row = 0; row < item_.rows; ++row) {
            visible_[row] = call_.Visible(item_.work->sequence, item_.firstRow + row, item_.firstRow + row);
        }
        VisitDtype<kFloatDtypes>(call_.queryDtype, [&]<class T>() HWY_ATTR {
            for (int64_t state = 0; state < states_; ++state) {
                ReadQuery<T>(call_, Offset(call_.qStrides, state), Query(state));
            }
        });
        block_->Locate(call_, item_, item_.keys.begin & -kBlockKeys);
    }

    void AttendSpans(int64_t firstKey)
    {
        SoftmaxTotal softmax[kMostRows];
        auto *totals = reinterpret_cast<double *>(task_.scratch + layout_.totalsAt);
        std::fill_n(softmax, states_, SoftmaxTotal::OfNothing());
        std::fill_n(totals, states_ * call_.valueSize, 0);
        for (; firstKey < item_.keys.end; firstKey += kSpanKeys) {
            AttendSpan(firstKey);
            for (int64_t state = 0; state < states_; ++state) {
                MergeSums(softmax[state].Add(maxima_[state], Weight(state)), Sums(state),
                          totals + state * call_.valueSize, call_.valueSize);
            }
        }
        for (int64_t state = 0; state < states_; ++state) {
            std::copy_n(totals + state * call_.valueSize, call_.valueSize, Sums(0));
            WriteMeans(call_, Sums(0), softmax[state], Offset(call_.yStrides, state));
        }
    }

    HWY_NOINLINE void AttendSpan(int64_t firstKey)
    {
        std::fill_n(maxima_, states_, kNoScore);
        std::fill_n(Sums(0), states_ * layout_.sumStride, 0);
        for (int64_t state = 0; state < states_; ++state) {
            hn::Store(hn::Zero(FloatLanes()), FloatLanes(), weightSums_[state]);
        }
        for (; !item_.keys.IsEmpty() && block_->first < std::min(firstKey + kSpanKeys, item_.keys.end);
             std::swap(block_, nextBlock_)) {
            nextBlock_->Locate(call_, item_, block_->first + kBlockKeys);
            prefetcher_.Aim(call_, item_, *nextBlock_);
            for (int64_t head = 0; head < item_.heads; ++head) {
                Score(head);
                AddValues(head);
            }
        }
    }

    template <class T>
    HeadView<T> ViewOf(const void *data, const HeadStrides &strides, int64_t size, int64_t head) const
    {
        return {static_cast<const T *>(data) + (item_.firstHead + head) * strides.head, size, strides.element};
    }

    // Calls `visit(first row, rows, the block's keys that they see)` for the strips that see any.
    template <class Visit> HWY_INLINE void ForEachStrip(const Visit &visit) const
    {
        for (int64_t row = 0; row < item_.rows; row += kTileRows) {
            const int64_t rows = std::min(kTileRows, item_.rows - row);
            const KeyRange seen = {visible_[row].begin, visible_[row + rows - 1].end};
            if (const KeyRange keys = seen.Within(block_->first, kBlockKeys); !keys.IsEmpty()) {
                visit(row, rows, keys);
            }
        }
    }

    void Score(int64_t head)
    {
        const Panels panels = {task_.scratch + layout_.panelsAt, layout_.queryStride};
        VisitDtype<kFloatDtypes>(call_.cacheDtype, [&]<class T>() HWY_ATTR {
            PackKeys(ViewOf<T>(call_.k, call_.kStrides, call_.headSize, head), *block_, panels, prefetcher_);
        });
        const int64_t firstState = head * item_.rows;
        ForEachStrip([&](int64_t first, int64_t rows, KeyRange keys) HWY_ATTR {
            for (int64_t key = keys.begin & -kFloatLanes, end = 0; key < keys.end; key = end) {
                end = std::min(keys.end, (key & -kTileColumns) + kTileColumns);
                MultiplyStrip({Query(firstState + first), layout_.queryStride, panels.At(0, key), call_.headSize,
                               Weights(first) + key, kBlockKeys, nullptr},
                              rows, end - key, prefetcher_);
            }
            for (int64_t row = first; row < first + rows; ++row) {
                const int64_t state = firstState + row;
                const KeyRange seen = visible_[row].Within(block_->first, kBlockKeys);
                if (call_.softcap != 0 || call_.mask != nullptr) {
                    AdjustScores(Weights(row), seen, state);
                }
                decays_[row] = Weigh(Weights(row), seen, maxima_[state], weightSums_[state]);
            }
        });
    }

    HWY_NOINLINE void AdjustScores(float *scores, KeyRange seen, int64_t state) const
    {
        if (call_.softcap != 0) {
            CapScores(scores, seen, call_.softcap);
        }
        VisitDtype<Mki::DtypeSet{kFloatDtypes, Mki::TENSOR_DTYPE_BOOL}>(call_.maskDtype, [&]<class T>() HWY_ATTR {
            const int64_t stride = call_.maskStrides.element;
            const T *row = static_cast<const T *>(call_.mask) + Offset(call_.maskStrides, state);
            MaskScores(scores, seen.end, row + block_->first * stride, stride);
        });
    }

    void AddValues(int64_t head)
    {
        const Panels panels = {task_.scratch + layout_.panelsAt, kBlockKeys};
        VisitDtype<kFloatDtypes>(call_.cacheDtype, [&]<class T>() HWY_ATTR {
            PackValues(ViewOf<T>(call_.v, call_.vStrides, call_.valueSize, head), *block_, panels, prefetcher_);
        });
        for (int64_t column = 0; column < call_.valueSize; column += kTileColumns) {
            ForEachStrip([&](int64_t first, int64_t rows, KeyRange keys) HWY_ATTR {
                MultiplyStrip({Weights(first) + keys.begin, kBlockKeys, panels.At(keys.begin, column),
                               keys.end - keys.begin, Sums(head * item_.rows + first) + column, layout_.sumStride,
                               decays_ + first},
                              rows, std::min(kTileColumns, call_.valueSize - column), prefetcher_);
            });
        }
    }

    HWY_ALIGN float weightSums_[kMostRows][kFloatLanes]; // added up across the lanes when a span ends
    const AttentionTask &task_;
    const AttentionCall &call_;
    const AttentionTaskLayout &layout_;
    const WorkItem &item_;
    int64_t states_;
    KeyBlock blocks_[2];
    KeyBlock *block_ = &blocks_[0];
    KeyBlock *nextBlock_ = &blocks_[1];
    BlockPrefetcher prefetcher_;
    KeyRange visible_[kMostRows];
    float maxima_[kMostRows];
    float decays_[kMostRows];
};

void AttendItem(const AttentionTask &task, const WorkItem &item) { ItemAttender(task, item).Attend(); }

void MergeSpans(const AttentionTask &task, const SequenceWork &work, int64_t keyHead)
{
    const AttentionCall &call = task.call;
    auto *totals = reinterpret_cast<double *>(task.scratch + task.layout.totalsAt);
    float *sums = task.scratch + task.layout.sumsAt;
    for (int64_t row = 0; row < call.Rows(work.sequence); ++row) {
        auto softmax = SoftmaxTotal::OfNothing();
        std::fill_n(totals, call.valueSize, 0);
        for (int64_t span = 0; span < work.spans; ++span) {
            const float *partial = task.schedule.Partial(call, work, span, keyHead, row);
            MergeSums(softmax.Add(partial[PARTIAL_MAX], partial[PARTIAL_WEIGHT]), partial + PARTIAL_SUMS, totals,
                      call.valueSize);
        }
        std::copy_n(totals, call.valueSize, sums);
        WriteMeans(call, sums, softmax, call.RowOffset(call.yStrides, work.sequence, keyHead, row));
    }
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(AttendItem);
HWY_EXPORT(MergeSpans);

Mki::Status AttentionOnCpu(const Mki::KernelArgs &args)
{
    return RunAttention(args, {HWY_DYNAMIC_DISPATCH(AttendItem), HWY_DYNAMIC_DISPATCH(MergeSpans)});
}

} // namespace AsdOps
#endif
