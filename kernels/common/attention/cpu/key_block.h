#pragma once

// Finding a block of keys in memory, and fetching the next one while the arithmetic runs.

#include <algorithm>
#include <cstdint>

#include "kernels/common/attention/call.h"
#include "kernels/common/attention/schedule.h"

namespace AsdOps {

inline constexpr int64_t kBlockKeys = AttentionTaskLayout::kBlockKeys;

struct KeyBlock {
    int64_t first; ///< A multiple of `kBlockKeys`.
    KeyRange used; ///< Counted from `first`.
    /// An unused key stands in for a used one, so that whole vectors of keys can be read.
    KeyOffsets offsets[kBlockKeys];

    void Locate(const AttentionCall &call, const WorkItem &item, int64_t firstKey);
};

/// Walks the memory of a block. Pages lie anywhere, and a hardware prefetcher would wait to be shown each.
class BlockPrefetcher {
public:
    void Aim(const AttentionCall &call, const WorkItem &item, const KeyBlock &block);

    /// Fetches a few lines into the second-level cache. More at once would stall the arithmetic.
    [[gnu::always_inline]] void Step()
    {
        for (int64_t line = 0; line < linesPerStep_; ++line) {
            if (now_.begin >= now_.end) {
                if (next_ == count_) {
                    linesPerStep_ = 0;
                    return;
                }
                now_ = runs_[next_++];
            }
            // NOLINTNEXTLINE(performance-no-int-to-ptr): a line may start before its tensor
            __builtin_prefetch(reinterpret_cast<const void *>(now_.begin), 0, 2);
            now_.begin += kLineBytes;
        }
    }

private:
    static constexpr uintptr_t kLineBytes = 64;

    struct Run {
        uintptr_t begin;
        uintptr_t end;
    };

    Run now_ = {};
    int64_t linesPerStep_ = 0;
    int64_t next_ = 0;
    int64_t count_ = 0;
    Run runs_[2 * kBlockKeys];
};

} // namespace AsdOps
