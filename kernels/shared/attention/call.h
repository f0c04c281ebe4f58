#pragma once

// An attention problem with its memory, and the checks of the numbers in that memory, for both devices.

#include <cstdint>

#include "kernels/shared/attention/problem.h"
#include "mki/data_error.h"

namespace AsdOps::Attention {

struct AttentionErrors {
    Mki::DataErrorKind start;
    Mki::DataErrorKind length;
    Mki::DataErrorKind page;
};

inline constexpr AttentionErrors kAttentionErrors = {
    {Mki::ErrorCode::OUT_OF_RANGE, "PagedAttentionOperation: queryStarts[{0}] is {1}, outside {2}..{3} (it begins with "
                                   "0, never falls, and stays within the tokens of q)"},
    {Mki::ErrorCode::OUT_OF_RANGE, "PagedAttentionOperation: kvLengths[{0}] is {1}, outside {2}..{3} (it counts the "
                                   "keys of the sequence's queries too, and must fit a row of pageTable)"},
    {Mki::ErrorCode::OUT_OF_RANGE, "PagedAttentionOperation: pageTable[{0}, {1}] is {2}, outside 0..{3} (the pages of "
                                   "kCache)"}};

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
    const void *pageTable = nullptr;
    const void *queryStarts = nullptr;
    const void *kvLengths = nullptr;
    void *y = nullptr;
    const AttentionErrors *errors = &kAttentionErrors; ///< A GPU passes these host addresses back.

    static AttentionCall Of(const AttentionProblem &problem, const Mki::LaunchParam &launch)
    {
        const auto in = [&](size_t index, bool exists = true) {
            return exists && launch.HasInTensor(index) ? launch.GetInTensor(index).data : nullptr;
        };
        return {problem,
                in(ATTENTION_Q),
                in(ATTENTION_K),
                in(ATTENTION_V),
                in(ATTENTION_MASK, !problem.isPaged),
                in(ATTENTION_PAGE_TABLE, problem.isPaged),
                in(ATTENTION_QUERY_STARTS),
                in(ATTENTION_KV_LENGTHS),
                launch.GetOutTensor(0).data};
    }

    MKI_HOST_DEVICE int64_t Start(int64_t index) const { return startsLayout.Read(queryStarts, index); }

    template <class Report> MKI_HOST_DEVICE bool CheckStart(int64_t index, const Report &report) const
    {
        const int64_t start = Start(index);
        const int64_t minimum = index == 0 ? 0 : std::max<int64_t>(Start(index - 1), 0);
        const int64_t maximum = index == 0 ? 0 : queries;
        if (start < minimum || start > maximum) {
            report(Mki::DataError{&errors->start, {index, start, minimum, maximum}});
        }
        return start >= minimum && start <= maximum;
    }

    template <class Report> int64_t CountGoodStarts(const Report &report) const
    {
        int64_t count = 0;
        while (isPaged && count <= sequences && CheckStart(count, report)) {
            ++count;
        }
        return count;
    }

    /// The first `goodStarts` starts have passed their check. After the call's own sequences comes one more, which has
    /// the tokens that they leave. Like one with a bad length it has no keys, and so gives zeros.
    template <class Report>
    MKI_HOST_DEVICE Sequence ReadSequence(int64_t index, int64_t goodStarts, const Report &report) const
    {
        if (!isPaged) {
            return {index, 0, index < sequences ? queries : 0, keys};
        }
        if (index == sequences) {
            const int64_t first = goodStarts == 0 ? 0 : Start(goodStarts - 1);
            return {index, first, queries - first};
        }
        if (index + 1 >= goodStarts || Start(index + 1) == Start(index)) {
            return {index};
        }
        Sequence sequence = {index, Start(index), Start(index + 1) - Start(index),
                             lengthsLayout.Read(kvLengths, index)};
        if (const int64_t minimum = causal ? sequence.queries : 0; sequence.keys < minimum || sequence.keys > keys) {
            report(Mki::DataError{&errors->length, {index, sequence.keys, minimum, keys}});
            sequence.keys = 0;
        }
        return sequence;
    }

    /// Of the pages that the sequence uses, it checks one in `step`, from number `first` on.
    template <class Report>
    MKI_HOST_DEVICE bool CheckPages(const Sequence &sequence, int64_t first, int64_t step, const Report &report) const
    {
        const KeyRange used = Visible(sequence);
        if (!isPaged || used.IsEmpty()) {
            return true;
        }
        const int64_t last = (used.end - 1) / pageSize;
        for (int64_t entry = used.begin / pageSize + first; entry <= last; entry += step) {
            if (const int64_t page = tableLayout.Read(pageTable, sequence.index, entry); page < 0 || page >= pages) {
                report(Mki::DataError{&errors->page, {sequence.index, entry, page, pages - 1}});
                return false;
            }
        }
        return true;
    }

    /// Locates a key that the sequence uses, once its pages have been checked.
    MKI_HOST_DEVICE KeyOffsets Locate(const Sequence &sequence, int64_t key) const
    {
        const int64_t page = isPaged ? tableLayout.Read(pageTable, sequence.index, key / pageSize) : sequence.index;
        const int64_t slot = isPaged ? key % pageSize : key;
        return {page * kStrides.page + slot * kStrides.position, page * vStrides.page + slot * vStrides.position};
    }
};

} // namespace AsdOps::Attention
