#pragma once

// The part of the CPU's attention that needs no vectors: checking the sequences and sharing out their items.

#include <cstdint>

#include "kernels/shared/attention/call.h"
#include "kernels/shared/attention/schedule.h"

namespace AsdOps::Attention {

struct AttentionTask {
    const AttentionCall &call;
    const AttentionTaskLayout &layout;
    bool multipliesBf16;
    AttentionSchedule schedule;
    float *scratch; ///< Aligned to a cache line.
    /// The item that this task takes next, or one with no keys. The first call reserves it.
    Mki::FunctionRef<WorkItem()> nextItem;
};

struct AttentionLoops {
    RowKeys (*scanMask)(const AttentionCall &, int64_t maskRow);
    void (*attend)(const AttentionTask &, const WorkItem &);
    /// Writes the rows of one key head of a split sequence.
    void (*merge)(const AttentionTask &, const SequenceWork &, int64_t keyHead);
};

Mki::Status RunAttention(const Mki::KernelArgs &args, AttentionLoops loops);

} // namespace AsdOps::Attention
