#pragma once

// An engine reads each weight and each KV cache once a step, from memory. A benchmark that repeats one call would find
// them in the cache, so it cycles through copies of them. On a GPU it does so for every input.

#include <vector>

#include "mki/operation.h"
#include "mki/stream.h"

namespace Mki::Tools {

struct Rotation {
    std::vector<LaunchParam> launches = {}; ///< The given launch, and one for each copy.
    std::vector<Buffer> copies = {};        ///< The memory of the copies.
};

/// `bytesRead` is what one call reads.
Result<Rotation> Rotate(const Operation &operation, const LaunchParam &launch, int64_t bytesRead, Stream &stream);

/// Cycles through the indices 0 to `count` - 1.
class RoundRobin {
public:
    explicit RoundRobin(size_t count) : count_(count) {}
    size_t Next() { return turn_ = turn_ + 1 == count_ ? 0 : turn_ + 1; }

private:
    size_t count_;
    size_t turn_ = 0;
};

} // namespace Mki::Tools
