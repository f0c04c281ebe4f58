#pragma once

// How a launch cuts its sequences into work items, on both devices.

#include <cstddef>
#include <cstdint>

#include "kernels/shared/attention/tiling.h"

namespace AsdOps::Attention {

struct SequenceWork {
    Sequence sequence = {};
    int64_t firstItem = 0;
    int64_t headsPerItem = 1;
    int64_t spanKeys = kSpanKeys;
    int64_t firstSpan = 0;
    int64_t spans = 1; ///< More than 1 if it is split.
    int64_t firstPartial = 0;

    /// Splits it if it has few rows and several spans, and returns how many partial results that takes.
    MKI_HOST_DEVICE int64_t AskToSplit(const AttentionTilingData &tiling)
    {
        const KeyRange keys = tiling.problem.Visible(sequence);
        const int64_t rows = tiling.problem.Rows(sequence);
        firstSpan = keys.begin / spanKeys;
        const int64_t wanted = CeilDiv(keys.end, spanKeys) - firstSpan;
        spans = rows <= tiling.splitRows && wanted > 1 && wanted <= tiling.partials ? wanted : 1;
        return spans == 1 ? 0 : spans * tiling.problem.keyHeads * rows;
    }

    /// Gives it the `count` partial results that it asked for, from `first` on, or else joins it again.
    MKI_HOST_DEVICE void GrantPartials(const AttentionTilingData &tiling, int64_t first, int64_t count)
    {
        firstPartial = first;
        spans = first + count <= tiling.partials ? spans : 1;
    }

    MKI_HOST_DEVICE int64_t Items(const AttentionProblem &problem, int64_t tileRows) const
    {
        return CeilDiv(problem.keyHeads, headsPerItem) * spans * CeilDiv(problem.Rows(sequence), tileRows);
    }
};

/// The same rows of some key heads, over all their keys or one span.
struct WorkItem {
    const SequenceWork *work = nullptr;
    int64_t firstHead = 0;
    int64_t heads = 0;
    int64_t firstRow = 0;
    int64_t rows = 0;
    int64_t span = 0; ///< Counted from the sequence's first.
    KeyRange keys = {};

    MKI_HOST_DEVICE bool IsSplit() const { return work->spans > 1; }
};

/// A launch's view of its scratch.
struct AttentionSchedule {
    SequenceWork *works = nullptr; ///< Those of `AttentionCall::ReadSequence`, then one that only counts the items.
    float *partials = nullptr;

    static AttentionSchedule Of(const Mki::KernelArgs &args)
    {
        return {ScratchPart<SequenceWork>(args),
                ScratchPart<float>(args, args.Tiling<AttentionTilingData>().partialsAt)};
    }

    MKI_HOST_DEVICE int64_t Items(const AttentionProblem &problem) const
    {
        return works[problem.sequences + 1].firstItem;
    }

    MKI_HOST_DEVICE WorkItem Item(const AttentionProblem &problem, int64_t tileRows, int64_t number) const
    {
        const SequenceWork *work = works;
        for (int64_t count = problem.sequences + 1; count > 1; count -= count / 2) {
            work += work[count / 2].firstItem <= number ? count / 2 : 0;
        }
        number -= work->firstItem;
        const int64_t rows = problem.Rows(work->sequence);
        const int64_t tiles = CeilDiv(rows, tileRows);
        // The last rows see the most keys. Taking them first leaves short items to even out the end.
        WorkItem item = {.work = work,
                         .firstHead = number / tiles / work->spans * work->headsPerItem,
                         .firstRow = (tiles - 1 - number % tiles) * tileRows,
                         .span = number / tiles % work->spans};
        item.heads = std::min(work->headsPerItem, problem.keyHeads - item.firstHead);
        item.rows = std::min(tileRows, rows - item.firstRow);
        item.keys = problem.Visible(work->sequence, item.firstRow, item.firstRow + item.rows - 1);
        if (item.IsSplit()) {
            const int64_t first = (work->firstSpan + item.span) * work->spanKeys;
            item.keys = {std::max(item.keys.begin, first), std::min(item.keys.end, first + work->spanKeys)};
        }
        return item;
    }

    MKI_HOST_DEVICE float *Partial(const AttentionProblem &problem, const SequenceWork &work, int64_t span,
                                   int64_t keyHead, int64_t row) const
    {
        const int64_t number = work.firstPartial + (keyHead * problem.Rows(work.sequence) + row) * work.spans + span;
        return partials + number * (PARTIAL_SUMS + problem.valueSize);
    }
};

} // namespace AsdOps::Attention
