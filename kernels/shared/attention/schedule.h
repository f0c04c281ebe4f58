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
    int64_t keysPerSplit = kKeysPerSplit;
    int64_t firstSplit = 0;
    int64_t splits = 1; ///< It is more than 1 if the sequence uses split-KV.
    int64_t firstPartial = 0;

    /// Chooses split-KV if the sequence has few rows and several splits of keys, and returns how many partial results
    /// that takes.
    MKI_HOST_DEVICE int64_t AskToSplit(const AttentionTilingData &tiling)
    {
        const KeyRange keys = tiling.problem.Visible(sequence);
        const int64_t rows = tiling.problem.Rows(sequence);
        firstSplit = keys.begin / keysPerSplit;
        const int64_t wanted = CeilDiv(keys.end, keysPerSplit) - firstSplit;
        splits = rows <= tiling.splitRows && wanted > 1 && wanted <= tiling.partials ? wanted : 1;
        return splits == 1 ? 0 : splits * tiling.problem.keyHeads * rows;
    }

    /// Grants the `count` partial results that the sequence asked for, from `first` on. If the scratch is full, it
    /// cancels the split.
    MKI_HOST_DEVICE void GrantPartials(const AttentionTilingData &tiling, int64_t first, int64_t count)
    {
        firstPartial = first;
        splits = first + count <= tiling.partials ? splits : 1;
    }

    MKI_HOST_DEVICE int64_t Items(const AttentionProblem &problem, int64_t tileRows) const
    {
        return CeilDiv(problem.keyHeads, headsPerItem) * splits * CeilDiv(problem.Rows(sequence), tileRows);
    }
};

/// A work item is the same rows of some key heads, over all their keys or over one split.
struct WorkItem {
    const SequenceWork *work = nullptr;
    int64_t firstHead = 0;
    int64_t heads = 0;
    int64_t firstRow = 0;
    int64_t rows = 0;
    int64_t split = 0; ///< Counted from the sequence's first.
    KeyRange keys = {};

    MKI_HOST_DEVICE bool IsSplit() const { return work->splits > 1; }
};

/// A launch's view of its scratch.
struct AttentionSchedule {
    /// There is one for each sequence of `AttentionCall::ReadSequence`, then one that only counts the items.
    SequenceWork *works = nullptr;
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
                         .firstHead = number / tiles / work->splits * work->headsPerItem,
                         .firstRow = (tiles - 1 - number % tiles) * tileRows,
                         .split = number / tiles % work->splits};
        item.heads = std::min(work->headsPerItem, problem.keyHeads - item.firstHead);
        item.rows = std::min(tileRows, rows - item.firstRow);
        item.keys = problem.Visible(work->sequence, item.firstRow, item.firstRow + item.rows - 1);
        if (item.IsSplit()) {
            const int64_t first = (work->firstSplit + item.split) * work->keysPerSplit;
            item.keys = {std::max(item.keys.begin, first), std::min(item.keys.end, first + work->keysPerSplit)};
        }
        return item;
    }

    MKI_HOST_DEVICE float *Partial(const AttentionProblem &problem, const SequenceWork &work, int64_t split,
                                   int64_t keyHead, int64_t row) const
    {
        const int64_t number = work.firstPartial + (keyHead * problem.Rows(work.sequence) + row) * work.splits + split;
        return partials + number * (PARTIAL_SUMS + problem.valueSize);
    }
};

} // namespace AsdOps::Attention
