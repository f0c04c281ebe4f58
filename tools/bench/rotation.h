#pragma once

// An engine reads each weight and each KV cache once a step, from memory. A benchmark that repeats one call would find
// them in the cache, so it takes turns among copies. On a GPU it does so for every input.

#include <vector>

#include "mki/operation.h"
#include "mki/stream.h"

namespace Mki::Tools {

struct Rotation {
    std::vector<LaunchParam> launches = {}; ///< At least the given one.
    std::vector<Buffer> copies = {};        ///< What the others point into.
};

/// `bytesRead` is what one call reads.
Result<Rotation> Rotate(const Operation &operation, const LaunchParam &launch, int64_t bytesRead, Stream &stream);

/// Counts round and round.
class Turns {
public:
    explicit Turns(size_t count) : count_(count) {}
    size_t Next() { return turn_ = turn_ + 1 == count_ ? 0 : turn_ + 1; }

private:
    size_t count_;
    size_t turn_ = 0;
};

} // namespace Mki::Tools
