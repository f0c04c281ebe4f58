// Flash attention on a CPU. With GQA, the query heads of one key head are rows of the same tile. A work item does this:
//
//     q = queries · scale, in float32
//     for each split of 512 keys:
//         max = lowest, weight = 0, sums = 0
//         for each block of 64 keys that a row sees, while the next block is prefetched:
//             scores = q × keysᵀ, with the softcap and the masks
//             newMax = max(max, scores), rescale = exp(max − newMax), max = newMax      (online softmax)
//             p = exp(scores − max), weight = weight · rescale + Σ p
//             sums = sums · rescale + p × values
//         merge (max, weight, sums) into the totals by log-sum-exp, or with split-KV leave them for `MergeSplits`
//     y = total sums / total weight
//
// The terms of both products are float32, or pairs of 16 bits (terms-inl.h). The scales of an int8 cache go into the
// scores and into p.
//
// Decode and prefill run the same arithmetic, with one key in each lane, so they agree in every bit.
#include <algorithm>
#include <utility>

#include "kernels/shared/attention/cpu/driver.h"
#include "kernels/shared/attention/cpu/key_block.h"
#include "kernels/shared/attention/kernels.h"

// Also compiled for the AVX-512 that multiplies pairs of bfloat16 and of int16.
#define MKI_EXTRA_TARGET HWY_AVX3_ZEN4
#include "kernels/common/cpu/extra_target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/attention/cpu/attention_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/attention/cpu/products-inl.h"
#include "kernels/shared/attention/cpu/row_steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Attention::HWY_NAMESPACE {
namespace {

using Mki::kFloatDtypes;
using Mki::VisitDtype;

constexpr Mki::DtypeSet kMaskDtypes = {kFloatDtypes, Mki::TENSOR_DTYPE_BOOL};
constexpr int64_t kMaxRows = AttentionTaskLayout::kMaxRows;
constexpr int64_t kPanelDepth = AttentionTaskLayout::kPanelDepth;

// Each row of each of the item's key heads has one online-softmax state. The states of the first head come first.
class ItemAttender {
public:
    ItemAttender(const AttentionTask &task, const WorkItem &item)
        : task_(task), call_(task.call), layout_(task.layout), item_(item), states_(item.heads * item.rows)
    {
    }

    void Attend()
    {
        if (!item_.keys.IsEmpty()) {
            Prepare();
        }
        const int64_t firstKey = item_.keys.begin & -kKeysPerSplit;
        if (item_.IsSplit()) {
            AttendSplit(firstKey);
            WritePartials();
            return;
        }
        SoftmaxTotal softmax[kMaxRows];
        if (item_.keys.end > firstKey + kKeysPerSplit) {
            AttendSplits(firstKey, softmax);
        } else {
            AttendSplit(firstKey);
            for (int64_t state = 0; state < states_; ++state) {
                softmax[state] = {maxima_[state], Weight(state)};
            }
        }
        ForEachState(call_.yStrides, [&](int64_t state, RowPlace place, int64_t offset) HWY_ATTR {
            WriteMeans(call_, Sums(state),
                       call_.FinishRow(item_.work->sequence, place.keyHead, place.row, softmax[state]), offset);
        });
    }

private:
    struct RowPlace {
        int64_t keyHead;
        int64_t row;
        int64_t query;
        int64_t member; // of the GQA group
    };

    // Calls `visit(state, place, RowOffset)`. It steps through the rows, since a division for each would be noticeable
    // with short contexts.
    template <class Visit> HWY_INLINE void ForEachState(const HeadStrides &strides, const Visit &visit) const
    {
        for (int64_t head = 0; head < item_.heads; ++head) {
            int64_t offset = call_.RowOffset(strides, item_.work->sequence, item_.firstHead + head, item_.firstRow);
            int64_t query = item_.firstRow / call_.group;
            int64_t member = item_.firstRow % call_.group;
            for (int64_t row = 0; row < item_.rows; ++row, offset += strides.head) {
                visit(head * item_.rows + row, RowPlace{item_.firstHead + head, item_.firstRow + row, query, member},
                      offset);
                if (++member == call_.group) {
                    offset += strides.position - std::exchange(member, 0) * strides.head;
                    ++query;
                }
            }
        }
    }

    float *Query(int64_t state) const { return task_.scratch + state * layout_.queryStride; }
    float *Sums(int64_t state) const { return task_.scratch + layout_.sumsAt + state * layout_.sumStride; }
    float *Weights(int64_t row) const { return task_.scratch + layout_.weightsAt + row * kBlockKeys; }
    // A row's sum of weights is a vector, whose lanes are added up when a split ends.
    float *WeightSums(int64_t state) const { return task_.scratch + layout_.weightSumsAt + state * kFloatLanes; }
    float Weight(int64_t state) const { return hn::ReduceSum(FloatLanes(), hn::Load(FloatLanes(), WeightSums(state))); }

    void Prepare()
    {
        block_->Locate(call_, item_, item_.keys.begin & -kBlockKeys);
        ForEachState(call_.maskStrides, [&](int64_t state, RowPlace place, int64_t offset) {
            visible_[state] =
                call_.KeysOfRow(item_.work->sequence, place.keyHead * call_.group + place.member, place.query);
            maskOffsets_[state] = offset;
        });
        VisitTerms([&]<class Terms>() HWY_ATTR { ReadQueries<OnceLoaded<Terms>>(); });
    }

    template <class Visit> HWY_INLINE void VisitTerms(const Visit &visit) const
    {
        if constexpr (Bf16Pairs::kIsNative) {
            if (task_.multipliesBf16) {
                return visit.template operator()<Bf16Pairs>();
            }
        }
        if (call_.HasScales()) {
            return visit.template operator()<CodePairs>();
        }
        VisitDtype<kFloatDtypes>(call_.cacheDtype,
                                 [&]<class T>() HWY_ATTR { visit.template operator()<Widened<T>>(); });
    }

    template <class Terms> HWY_NOINLINE void ReadQueries()
    {
        VisitDtype<kFloatDtypes>(call_.queryDtype, [&]<class T>() HWY_ATTR {
            ForEachState(call_.qStrides, [&](int64_t state, RowPlace, int64_t offset) HWY_ATTR {
                PrefetchLaterRow<T>(call_.q, call_.qStrides, offset, call_.qStrides.element == 1 ? call_.headSize : 0);
                ReadQuery<T>(call_, offset, InPairs<Terms> ? 1 : call_.scale, Query(state));
                if constexpr (InPairs<Terms>) {
                    std::fill(Query(state) + call_.headSize, Query(state + 1), 0.0F);
                    queryFactors_[state] = Terms::Narrow(Query(state), layout_.queryStride) * call_.scale;
                }
            });
        });
    }

    void WritePartials() const
    {
        for (int64_t state = 0; state < states_; ++state) {
            float *partial =
                task_.schedule.Partial(call_, *item_.work, item_.split, item_.firstHead + state / item_.rows,
                                       item_.firstRow + state % item_.rows);
            partial[PARTIAL_MAX] = maxima_[state];
            partial[PARTIAL_WEIGHT] = Weight(state);
            std::copy_n(Sums(state), call_.valueSize, partial + PARTIAL_SUMS);
        }
    }

    void AttendSplits(int64_t firstKey, SoftmaxTotal *softmax)
    {
        auto *totals = reinterpret_cast<double *>(task_.scratch + layout_.totalsAt);
        std::fill_n(softmax, states_, SoftmaxTotal::OfNothing());
        for (int64_t key = firstKey; key < item_.keys.end; key += kKeysPerSplit) {
            AttendSplit(key);
            for (int64_t state = 0; state < states_; ++state) {
                MergeSums(softmax[state].Add(maxima_[state], Weight(state)), key == firstKey,
                          key + kKeysPerSplit >= item_.keys.end, Sums(state), totals + state * layout_.sumStride,
                          call_.valueSize);
            }
        }
    }

    HWY_NOINLINE void AttendSplit(int64_t firstKey)
    {
        std::fill_n(maxima_, states_, kNoScore);
        std::fill_n(Sums(0), states_ * layout_.sumStride, 0);
        std::fill_n(WeightSums(0), states_ * kFloatLanes, 0);
        for (; !item_.keys.IsEmpty() && block_->first < std::min(firstKey + kKeysPerSplit, item_.keys.end);
             std::swap(block_, nextBlock_)) {
            AimPrefetcher();
            for (int64_t head = 0; head < item_.heads; ++head) {
                if (FindSeenKeys(head)) {
                    AttendBlock(head);
                }
            }
        }
    }

    void AimPrefetcher()
    {
        nextBlock_->Locate(call_, item_, block_->first + kBlockKeys);
        if (!nextBlock_->used.IsEmpty() || !HasFewRows()) {
            prefetcher_.Aim(call_, item_, *nextBlock_);
            return;
        }
        // An item with few rows is memory-bound, so its last block prefetches the first block of the next item.
        const WorkItem next = task_.nextItem();
        KeyBlock itsFirst;
        itsFirst.Locate(call_, next, next.keys.begin & -kBlockKeys);
        prefetcher_.Aim(call_, next, itsFirst);
    }

    // `count` elements of one of the item's heads, from `first` on.
    template <class T>
    HeadView<T> ViewOf(const void *data, const HeadStrides &strides, int64_t head, int64_t first, int64_t count) const
    {
        return {static_cast<const T *>(data) + (item_.firstHead + head) * strides.head + first * strides.element, count,
                strides.element};
    }

    bool HasFewRows() const { return item_.rows <= 2 * kDirectRows; }

    // Fills `seen_`, and returns whether any row sees a key of the block.
    bool FindSeenKeys(int64_t head)
    {
        const uint64_t segment = call_.mask != nullptr ? uint64_t{1} << (block_->first >> segmentShift_) : 1;
        bool seesAny = false;
        for (int64_t row = 0; row < item_.rows; ++row) {
            const RowKeys &keys = visible_[head * item_.rows + row];
            seen_[row] = keys.range.Within(block_->first, (keys.segments & segment) != 0 ? kBlockKeys : 0);
            seesAny = seesAny || !seen_[row].IsEmpty();
        }
        return seesAny;
    }

    // Calls `visit(first row, rows, the block's keys that they see)` for the strips that see any.
    template <class Visit> HWY_INLINE void ForEachStrip(const Visit &visit) const
    {
        const int64_t height = HasFewRows() ? kDirectRows : kRegisterRows;
        for (int64_t row = 0; row < item_.rows; row += height) {
            const int64_t rows = std::min(height, item_.rows - row);
            KeyRange keys = seen_[row];
            for (int64_t i = 1; i < rows && keys.end - keys.begin != kBlockKeys; ++i) {
                keys = keys.Hull(seen_[row + i]);
            }
            if (!keys.IsEmpty()) {
                visit(row, rows, keys);
            }
        }
    }

    // Computes the scores of a block and raises the rows' running maxima. `rescales_` gets each old maximum minus the
    // new one.
    template <class Terms> HWY_NOINLINE void Score(int64_t head)
    {
        constexpr int64_t kPacked = kPanelDepth * Terms::kPerWord;
        const Panels panels = {task_.scratch + layout_.panelsAt, kPanelDepth};
        const int64_t firstState = head * item_.rows;
        const bool isDirect = HasFewRows() && call_.kStrides.element == 1 &&
                              call_.headSize % kSquareElements<Terms> == 0 &&
                              (!std::same_as<Terms, CodePairs> || call_.headSize <= kPacked);
        const int64_t depth = isDirect ? kMaxHeadSize : kPacked;
        const int64_t width = isDirect ? kDirectVectors * kFloatLanes : kRegisterColumns;
        for (int64_t element = 0; element == 0 || element < call_.headSize; element += depth) {
            const auto view = ViewOf<typename Terms::Element>(call_.k, call_.kStrides, head, element,
                                                              std::min(depth, call_.headSize - element));
            if (!isDirect) {
                PackKeys<Terms>(view, *block_, panels, prefetcher_);
            }
            ForEachStrip([&](int64_t row, int64_t rows, KeyRange keys) HWY_ATTR {
                Strip strip = {.left = Query(firstState + row) + element / Terms::kPerWord,
                               .leftStride = layout_.queryStride,
                               .rows = rows,
                               .words = CeilDiv(view.size, Terms::kPerWord),
                               .toStride = kBlockKeys,
                               .continues = element != 0,
                               .factors = queryFactors_ + firstState + row};
                for (int64_t key = keys.begin & -(isDirect ? width : kFloatLanes), end = 0; key < keys.end; key = end) {
                    end = std::min(keys.end, (key & -width) + width);
                    strip.to = Weights(row) + key;
                    if (isDirect) {
                        MultiplyByKeys<Terms>(strip, view.data, block_->offsets + key, prefetcher_);
                    } else {
                        MultiplyByPanel<Terms>(strip, panels.At(0, key), end - key, prefetcher_);
                    }
                }
                if (element + view.size == call_.headSize) {
                    RaiseMaxima(firstState + row, row, rows);
                }
            });
        }
    }

    HWY_NOINLINE void RaiseMaxima(int64_t firstState, int64_t firstRow, int64_t rows)
    {
        for (int64_t i = 0; i < rows; ++i) {
            const int64_t state = firstState + i;
            const KeyRange seen = seen_[firstRow + i];
            if (call_.HasScales()) {
                ApplyScales<false>(Weights(firstRow + i), scales_.keys);
            }
            if (call_.softcap != 0 || visible_[state].needsMask) {
                AdjustScores(Weights(firstRow + i), seen, state);
            }
            const float max = RaiseMax(Weights(firstRow + i), seen, maxima_[state]);
            rescales_[firstRow + i] = std::exchange(maxima_[state], max) - max;
        }
    }

    template <class Terms> HWY_NOINLINE void WeighRows(int64_t firstState, int64_t firstRow, int64_t rows)
    {
        // A vector store may alias any member, so their values are read first.
        float *weights = Weights(firstRow);
        float *sums = WeightSums(firstState);
        for (int64_t i = 0; i < rows; ++i, weights += kBlockKeys, sums += kFloatLanes) {
            Weigh<Terms>(weights, maxima_[firstState + i], rescales_[firstRow + i], sums);
            if constexpr (std::same_as<Terms, CodePairs>) {
                ApplyScales<true>(weights, scales_.values);
                weightFactors_[firstRow + i] = Terms::Narrow(weights, kBlockKeys);
            }
        }
    }

    HWY_NOINLINE void AdjustScores(float *scores, KeyRange seen, int64_t state) const
    {
        if (call_.softcap != 0) {
            CapScores(scores, seen, call_.softcap);
        }
        if (!visible_[state].needsMask) {
            return;
        }
        VisitDtype<kMaskDtypes>(call_.maskDtype, [&]<class T>() HWY_ATTR {
            const int64_t stride = call_.maskStrides.element;
            const T *row = static_cast<const T *>(call_.mask) + maskOffsets_[state];
            MaskScores(scores, seen.end, row + block_->first * stride, stride);
        });
    }

    template <class Terms> HWY_NOINLINE void AddValues(int64_t head)
    {
        const Panels panels = {task_.scratch + layout_.panelsAt, kBlockKeys};
        const int64_t firstState = head * item_.rows;
        // Values of no elements still need their weights, for lse.
        for (int64_t first = 0; first == 0 || first < call_.valueSize; first += kMaxRegisterColumns) {
            const auto view = ViewOf<typename Terms::Element>(call_.v, call_.vStrides, head, first,
                                                              std::min(kMaxRegisterColumns, call_.valueSize - first));
            const int64_t directColumns = HasFewRows() ? view.Whole(kRegisterColumns) : 0;
            bool isPacked = false;
            ForEachStrip([&](int64_t row, int64_t rows, KeyRange keys) HWY_ATTR {
                if (first == 0) {
                    WeighRows<OnceLoaded<Terms>>(firstState + row, row, rows);
                }
                const int64_t word = keys.begin / Terms::kPerWord;
                Strip strip = {.left = Weights(row) + word,
                               .leftStride = kBlockKeys,
                               .rows = rows,
                               .words = CeilDiv(keys.end, Terms::kPerWord) - word,
                               .toStride = layout_.sumStride,
                               .rescales = rescales_ + row,
                               .factors = std::same_as<Terms, CodePairs> ? weightFactors_ + row : nullptr};
                for (int64_t column = 0; column < view.size; column += kRegisterColumns) {
                    strip.to = Sums(firstState + row) + first + column;
                    if (column < directColumns &&
                        MultiplyByValues<Terms>(strip, view.data + column, block_->offsets + word * Terms::kPerWord,
                                                prefetcher_)) {
                        continue;
                    }
                    if (!std::exchange(isPacked, true)) {
                        PackValues<Terms>(view, *block_, panels, prefetcher_);
                    }
                    MultiplyByPanel<Terms>(strip, panels.At(word, column),
                                           std::min(kRegisterColumns, view.size - column), prefetcher_);
                }
            });
        }
    }

    void AttendBlock(int64_t head)
    {
        const FloatLanes d;
        if (call_.HasScales()) {
            scales_.Read(call_, item_, *block_, item_.firstHead + head);
        }
        std::fill_n(rescales_, RoundUp(item_.rows, kFloatLanes), 0);
        VisitTerms([&]<class Terms>() HWY_ATTR { Score<Terms>(head); });
        for (int64_t row = 0; row < item_.rows; row += kFloatLanes) {
            hn::Store(ExpOrZero(hn::Load(d, rescales_ + row), kMinLogWeight), d, rescales_ + row);
        }
        VisitTerms([&]<class Terms>() HWY_ATTR { AddValues<Terms>(head); });
    }

    BlockScales scales_;
    HWY_ALIGN float rescales_[kMaxRows];
    float queryFactors_[kMaxRows]; // for terms in pairs
    float weightFactors_[kMaxRows];
    const AttentionTask &task_;
    const AttentionCall &call_;
    const AttentionTaskLayout &layout_;
    const WorkItem &item_;
    int64_t states_;
    KeyBlock blocks_[2];
    KeyBlock *block_ = &blocks_[0];
    KeyBlock *nextBlock_ = &blocks_[1];
    BlockPrefetcher prefetcher_;
    int segmentShift_ = call_.mask != nullptr ? RowKeys::SegmentShift(call_.keys) : 0;
    RowKeys *visible_ = reinterpret_cast<RowKeys *>(task_.scratch + layout_.rowKeysAt);
    KeyRange seen_[kMaxRows]; // of the block, by the rows of one head
    int64_t maskOffsets_[kMaxRows];
    float maxima_[kMaxRows];
};

void AttendItem(const AttentionTask &task, const WorkItem &item) { ItemAttender(task, item).Attend(); }

RowKeys ScanMaskRow(const AttentionCall &call, int64_t number)
{
    RowKeys keys = {};
    VisitDtype<kMaskDtypes>(call.maskDtype, [&]<class T>() {
        keys = ScanMaskRowOf(static_cast<const T *>(call.mask) + call.MaskRowOffset(number), call.keys,
                             call.maskStrides.element);
    });
    return keys;
}

void MergeSplits(const AttentionTask &task, const SequenceWork &work, int64_t keyHead)
{
    const AttentionCall &call = task.call;
    auto *totals = reinterpret_cast<double *>(task.scratch + task.layout.totalsAt);
    float *sums = task.scratch + task.layout.sumsAt;
    for (int64_t row = 0; row < call.Rows(work.sequence); ++row) {
        auto softmax = SoftmaxTotal::OfNothing();
        for (int64_t split = 0; split < work.splits; ++split) {
            const float *partial = task.schedule.Partial(call, work, split, keyHead, row);
            std::copy_n(partial + PARTIAL_SUMS, call.valueSize, sums);
            MergeSums(softmax.Add(partial[PARTIAL_MAX], partial[PARTIAL_WEIGHT]), split == 0, split + 1 == work.splits,
                      sums, totals, call.valueSize);
        }
        WriteMeans(call, sums, call.FinishRow(work.sequence, keyHead, row, softmax),
                   call.RowOffset(call.yStrides, work.sequence, keyHead, row));
    }
}

} // namespace
} // namespace AsdOps::Attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Attention {

HWY_EXPORT(ScanMaskRow);
HWY_EXPORT(AttendItem);
HWY_EXPORT(MergeSplits);

Mki::Status AttentionOnCpu(const Mki::KernelArgs &args)
{
    return RunAttention(
        args, {HWY_DYNAMIC_DISPATCH(ScanMaskRow), HWY_DYNAMIC_DISPATCH(AttendItem), HWY_DYNAMIC_DISPATCH(MergeSplits)});
}

} // namespace AsdOps::Attention
#endif
