#pragma once

// Finding a block of keys in memory, and fetching the next one while the arithmetic runs.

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
    /// An unused key stands in for a used one, so that whole vectors of keys can be read.
    KeyOffsets offsets[kBlockKeys];

    void Locate(const AttentionCall &call, const WorkItem &item, int64_t firstKey);
};

/// Walks the memory of a block in several streams at once. The hardware prefetcher runs ahead of each, but only as far
/// as its page goes, so a single one would leave the memory idle much of the time.
class BlockPrefetcher {
public:
    /// A kernel takes a step for each so many bytes that it reads. More at once would stall the arithmetic.
    static constexpr int64_t kStepBytes = 256;

    void Aim(const AttentionCall &call, const WorkItem &item, const KeyBlock &block);

    /// Into the L2 cache.
    [[gnu::always_inline]] void Step()
    {
        if (stepsLeft_ == 0) {
            return;
        }
        Stream &stream = streams_[--stepsLeft_ % kStreams];
        if (stream.now.begin >= stream.now.end) {
            if (stream.runsLeft == 0) {
                return;
            }
            stream.now = stream.runs[--stream.runsLeft];
        }
        const auto [first, end] = stream.now;
        stream.now.begin = first + kStepBytes;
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
    static constexpr uint64_t kStreams = 8;
    static constexpr int64_t kKeysPerStream = 2 * kBlockKeys / kStreams;

    struct Run {
        uintptr_t begin;
        uintptr_t end;
    };

    /// Some neighbouring keys, or their values.
    struct Stream {
        Run now;
        int64_t runsLeft;
        Run runs[kKeysPerStream]; ///< The last comes first.
    };

    [[gnu::always_inline]] static void Fetch(uintptr_t address)
    {
        Prefetch<Cache::SECOND>(nullptr, static_cast<int64_t>(address));
    }

    uint64_t stepsLeft_ = 0;
    Stream streams_[kStreams];
};

} // namespace AsdOps::Attention
