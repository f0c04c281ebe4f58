#pragma once

// An attention problem with its memory, and the checks of the numbers in that memory, for both devices.

#include <cstdint>

#include "kernels/common/tensor_view.h"
#include "kernels/shared/attention/mask_summary.h"
#include "kernels/shared/attention/split_kv.h"
#include "mki/data_error.h"

namespace AsdOps::Attention {

struct AttentionErrors {
    Mki::DataErrorKind start;
    Mki::DataErrorKind range;
    Mki::DataErrorKind keyStart = {};
    Mki::DataErrorKind length = {};
    Mki::DataErrorKind page = {};
};

inline constexpr AttentionErrors kPagedErrors = {
    .start = {Mki::ErrorCode::OUT_OF_RANGE, "PagedAttentionOperation: queryStarts[{0}] is {1}, outside {2}..{3} (it "
                                            "begins with 0, never falls, and stays within the tokens of q)"},
    .range = {Mki::ErrorCode::OUT_OF_RANGE, "PagedAttentionOperation: keyRanges[{0}] is [{1}, {2}], needs 0 <= first "
                                            "<= end <= {3} (the keys of its sequence)"},
    .length = {Mki::ErrorCode::OUT_OF_RANGE,
               "PagedAttentionOperation: kvLengths[{0}] is {1}, outside {2}..{3} (it counts the keys of the sequence's "
               "queries too, and must fit a row of pageTable)"},
    .page = {Mki::ErrorCode::OUT_OF_RANGE,
             "PagedAttentionOperation: pageTable[{0}, {1}] is {2}, outside 0..{3} (the pages of kCache)"}};

inline constexpr AttentionErrors kRaggedErrors = {
    .start = {Mki::ErrorCode::OUT_OF_RANGE, "RaggedAttentionOperation: queryStarts[{0}] is {1}, outside {2}..{3} (it "
                                            "begins with 0, never falls, and stays within the tokens of q)"},
    .range = {Mki::ErrorCode::OUT_OF_RANGE, "RaggedAttentionOperation: keyRanges[{0}] is [{1}, {2}], needs 0 <= first "
                                            "<= end <= {3} (the keys of its sequence)"},
    .keyStart = {Mki::ErrorCode::OUT_OF_RANGE,
                 "RaggedAttentionOperation: keyStarts[{0}] is {1}, outside {2}..{3} (it is queryStarts by default, "
                 "begins with 0, never falls, and stays within the tokens of k)"}};

/// Where a key and its value start, for key head 0.
struct KeyOffsets {
    int64_t k;
    int64_t v;
};

/// The checks call `report(error)` for what is wrong.
struct AttentionCall : AttentionProblem {
    const void *q = nullptr;
    const void *k = nullptr;
    const void *v = nullptr;
    const void *mask = nullptr;
    void *y = nullptr;
    TensorView pageTable = {};
    TensorView queryStarts = {};
    TensorView keyStarts = {};
    TensorView kvLengths = {};
    TensorView sinks = {};
    TensorView keyRanges = {};
    TensorView kScales = {};
    TensorView vScales = {};
    TensorView lse = {};
    const AttentionErrors *errors = nullptr; ///< A GPU passes these host addresses back.
    RowKeys *maskRows = nullptr;             ///< In the scratch, for each of `MaskRows`.

    static AttentionCall Of(const AttentionProblem &problem, const Mki::LaunchParam &launch,
                            RowKeys *maskRows = nullptr)
    {
        const AttentionInputs &inputs = problem.Inputs();
        const auto in = [&](size_t input) { return TensorView::In(launch, input); };
        return {problem,
                launch.GetInTensor(ATTENTION_Q).data,
                launch.GetInTensor(ATTENTION_K).data,
                launch.GetInTensor(ATTENTION_V).data,
                problem.keys != 0 ? in(inputs.mask).data : nullptr,
                launch.GetOutTensor(0).data,
                in(inputs.pageTable),
                in(inputs.queryStarts),
                in(launch.HasInTensor(inputs.keyStarts) ? inputs.keyStarts : inputs.queryStarts),
                in(inputs.kvLengths),
                in(inputs.sinks),
                in(inputs.keyRanges),
                in(inputs.kScales),
                in(inputs.vScales),
                TensorView::Out(launch, 1),
                problem.isPaged ? &kPagedErrors : &kRaggedErrors,
                maskRows};
    }

    MKI_HOST_DEVICE int64_t Start(int64_t index) const { return queryStarts.Index(index); }

    template <class Report> MKI_HOST_DEVICE bool CheckStart(int64_t index, Report &&report) const
    {
        const auto check = [&](const TensorView &starts, int64_t tokens, const Mki::DataErrorKind *kind) {
            const int64_t start = starts.Index(index);
            const int64_t minimum = index == 0 ? 0 : std::max<int64_t>(starts.Index(index - 1), 0);
            const int64_t maximum = index == 0 ? 0 : tokens;
            if (start < minimum || start > maximum) {
                report(Mki::DataError{kind, {index, start, minimum, maximum}});
            }
            return start >= minimum && start <= maximum;
        };
        return check(queryStarts, queries, &errors->start) && (!isRagged || check(keyStarts, keys, &errors->keyStart));
    }

    template <class Report> int64_t CountGoodStarts(Report &&report) const
    {
        int64_t count = 0;
        while (!IsDense() && count <= sequences && CheckStart(count, report)) {
            ++count;
        }
        return count;
    }

    /// The first `goodStarts` starts have passed their check. After the call's own sequences comes one more, which has
    /// the tokens that they leave. Like one with a bad length it has no keys, and so gives zeros.
    template <class Report>
    MKI_HOST_DEVICE Sequence ReadSequence(int64_t index, int64_t goodStarts, Report &&report) const
    {
        if (IsDense()) {
            return {index, 0, index < sequences ? queries : 0, keys};
        }
        if (index == sequences) {
            const int64_t first = goodStarts == 0 ? 0 : Start(goodStarts - 1);
            return {index, first, queries - first};
        }
        if (index + 1 >= goodStarts || Start(index + 1) == Start(index)) {
            return {index};
        }
        Sequence sequence = {index, Start(index), Start(index + 1) - Start(index)};
        if (isRagged) {
            sequence.firstKey = keyStarts.Index(index);
            sequence.keys = keyStarts.Index(index + 1) - sequence.firstKey;
            return sequence;
        }
        sequence.keys = kvLengths.Index(index);
        if (const int64_t minimum = causal ? sequence.queries : 0; sequence.keys < minimum || sequence.keys > keys) {
            report(Mki::DataError{&errors->length, {index, sequence.keys, minimum, keys}});
            sequence.keys = 0;
        }
        return sequence;
    }

    /// The entry of `keyRanges`, or no keys if that is bad.
    template <class Report>
    MKI_HOST_DEVICE KeyRange ReadKeyRange(const Sequence &sequence, int64_t query, Report &&report) const
    {
        const int64_t token = sequence.firstQuery + query;
        const KeyRange range = {keyRanges.Index(token, 0), keyRanges.Index(token, 1)};
        const bool isGood = range.begin >= 0 && range.begin <= range.end && range.end <= sequence.keys;
        if (!isGood && range.begin != -1) {
            report(Mki::DataError{&errors->range, {token, range.begin, range.end, sequence.keys}});
        }
        return isGood ? range : KeyRange{0, 0};
    }

    /// Returns the keys that the sequence uses. With key ranges, it checks and counts one in `step`, from `first` on.
    template <class Report>
    MKI_HOST_DEVICE KeyRange CheckKeyRanges(const Sequence &sequence, int64_t first, int64_t step,
                                            Report &&report) const
    {
        KeyRange used = hasKeyRanges ? KeyRange{0, 0} : Visible(sequence);
        const int64_t ranged = hasKeyRanges && sequences > sequence.index ? sequence.queries : 0;
        for (int64_t query = first; query < ranged; query += step) {
            used = used.Hull(ReadKeyRange(sequence, query, report));
        }
        return used;
    }

    /// Of the pages of those keys, it checks one in `step`, from number `first` on.
    template <class Report>
    MKI_HOST_DEVICE bool CheckPages(const Sequence &sequence, KeyRange used, int64_t first, int64_t step,
                                    Report &&report) const
    {
        if (!isPaged || used.IsEmpty()) {
            return true;
        }
        const int64_t last = (used.end - 1) / pageSize;
        for (int64_t entry = used.begin / pageSize + first; entry <= last; entry += step) {
            if (const int64_t page = pageTable.Index(sequence.index, entry); page < 0 || page >= pages) {
                report(Mki::DataError{&errors->page, {sequence.index, entry, page, pages - 1}});
                return false;
            }
        }
        return true;
    }

    /// Locates a key that the sequence uses, once its pages have been checked.
    MKI_HOST_DEVICE KeyOffsets Locate(const Sequence &sequence, int64_t key) const
    {
        const int64_t page = isPaged ? pageTable.Index(sequence.index, key / pageSize) : sequence.index;
        const int64_t slot = isPaged ? key % pageSize : sequence.firstKey + key;
        return {page * kStrides.page + slot * kStrides.position, page * vStrides.page + slot * vStrides.position};
    }

    /// The same among the scales of an int8 cache.
    MKI_HOST_DEVICE KeyOffsets LocateScales(const Sequence &sequence, int64_t key) const
    {
        const int64_t page = pageTable.Index(sequence.index, key / pageSize);
        return {kScales.Offset(page, key % pageSize), vScales.Offset(page, key % pageSize)};
    }

    /// Where one of `MaskRows` starts in the mask.
    MKI_HOST_DEVICE int64_t MaskRowOffset(int64_t number) const
    {
        return number / maskQueries / maskHeads * maskStrides.page +
               number / maskQueries % maskHeads * maskStrides.head + number % maskQueries * maskStrides.position;
    }

    /// Whether rows see other keys than `Visible` says.
    MKI_HOST_DEVICE bool HasIrregularRows() const { return hasKeyRanges || mask != nullptr; }

    /// All that decides which keys a query of a head sees, once the mask has been summarised.
    MKI_HOST_DEVICE RowKeys KeysOfRow(const Sequence &sequence, int64_t head, int64_t query) const
    {
        RowKeys row = {VisibleToQuery(sequence, query), ~uint64_t{0}, false};
        if (hasKeyRanges) {
            row.range = ReadKeyRange(sequence, query, [](const Mki::DataError &) {});
        } else if (mask != nullptr) {
            const auto along = [](int64_t index, int64_t extent) { return extent == 1 ? 0 : index; };
            const RowKeys &ofMask =
                maskRows[(along(sequence.index, maskSequences) * maskHeads + along(head, maskHeads)) * maskQueries +
                         along(query, maskQueries)];
            row = {row.range.Intersection(ofMask.range), ofMask.segments, ofMask.needsMask};
        }
        return row;
    }

    /// Returns the factor that turns a row's weighted sums into y, and with `storesLse` stores its log-sum-exp.
    MKI_HOST_DEVICE float FinishRow(const Sequence &sequence, int64_t keyHead, int64_t row, SoftmaxTotal total,
                                    bool storesLse = true) const
    {
        if (!sinks.IsPresent() && !lse.IsPresent()) {
            return total.Normaliser();
        }
        const int64_t head = keyHead * group + row % group;
        const int64_t query = sequence.firstQuery + row / group;
        const float share = sinks.IsPresent() ? total.AddSink(sinks.Float(head)) : 1;
        if (lse.IsPresent() && storesLse) {
            (IsDense() ? lse.At<float>(sequence.index, head, query) : lse.At<float>(query, head)) = total.LogSumExp();
        }
        return share * total.Normaliser();
    }
};

} // namespace AsdOps::Attention
