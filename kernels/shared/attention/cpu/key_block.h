#pragma once

// Finding a block of keys in the paged KV cache, and prefetching the next block while the arithmetic runs.

#include <algorithm>
#include <cstdint>

#include "kernels/common/cpu/prefetch.h"
#include "kernels/shared/attention/call.h"
#include "kernels/shared/attention/schedule.h"

namespace AsdOps::Attention {

inline constexpr int64_t kBlockKeys = AttentionTaskLayout::kBlockKeys;

struct KeyBlock {
    int64_t first; ///< A multiple of `kBlockKeys`.
    KeyRange used; ///< Counted from `first`.
    /// An unused key gets the offsets of a used one, so that whole vectors of keys can be read.
    KeyOffsets offsets[kBlockKeys];

    void Locate(const AttentionCall &call, const WorkItem &item, int64_t firstKey);
};

/// The scales of one head of a block of an int8 cache. Those of unused keys are 0.
struct alignas(kCacheLineBytes) BlockScales {
    float keys[kBlockKeys];
    float values[kBlockKeys];

    /// It also prefetches those of the next block.
    void Read(const AttentionCall &call, const WorkItem &item, const KeyBlock &block, int64_t head);
};

/// Prefetches a block of keys and values with several cursors at once. The hardware prefetcher runs ahead of each, but
/// stops at the end of a memory page, so a single cursor would leave memory idle much of the time. The keys come
/// first, since they are needed first, and the cursors take turns in bursts, which the hardware follows more readily.
class BlockPrefetcher {
public:
    /// A kernel calls `Step` once for every so many bytes that it reads. Prefetching more at once would stall the
    /// arithmetic.
    static constexpr int64_t kStepBytes = 256;

    void Aim(const AttentionCall &call, const WorkItem &item, const KeyBlock &block);

    /// Prefetches the next `kStepBytes` into L2.
    [[gnu::always_inline]] void Step()
    {
        if (stepsLeft_ == 0) {
            return;
        }
        --stepsLeft_;
        Cursor &cursor = cursors_[(stepsLeft_ < valueSteps_ ? 1 : 0) + 2 * (~stepsLeft_ >> burstBits_) % kCursors];
        if (cursor.now.begin >= cursor.now.end) {
            if (cursor.runsLeft == 0) {
                return;
            }
            cursor.now = cursor.runs[--cursor.runsLeft];
        }
        const auto [first, end] = cursor.now;
        cursor.now.begin = first + kStepBytes;
        if (first + kStepBytes <= end) [[likely]] {
            for (uintptr_t offset = 0; offset < kStepBytes; offset += kCacheLineBytes) {
                Fetch(first + offset);
            }
            return;
        }
#pragma GCC unroll 1
        for (uintptr_t address = first; address < end; address += kCacheLineBytes) {
            Fetch(address);
        }
    }

private:
    static constexpr uint64_t kCursors = 8;
    static constexpr int64_t kKeysPerCursor = 2 * kBlockKeys / kCursors;

    struct Run {
        uintptr_t begin;
        uintptr_t end;
    };

    /// A cursor covers some neighbouring keys, or their values.
    struct Cursor {
        Run now;
        int64_t runsLeft;
        Run runs[kKeysPerCursor]; ///< The last comes first.
    };

    [[gnu::always_inline]] static void Fetch(uintptr_t address)
    {
        Prefetch<Cache::L2>(nullptr, static_cast<int64_t>(address));
    }

    uint64_t stepsLeft_ = 0;
    uint64_t valueSteps_ = 0;
    int burstBits_ = 0;        ///< A cursor takes two to this power of steps in a turn.
    Cursor cursors_[kCursors]; ///< The even ones cover keys.
};

} // namespace AsdOps::Attention
