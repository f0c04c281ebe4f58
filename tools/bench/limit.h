#pragma once

// The roofline limit of a call, as bare work that is timed in the same rounds as the call.

#include <string>
#include <vector>

#include "test_utils/reference.h"
#include "tools/bench/arithmetic.h"
#include "tools/bench/timing.h"

namespace Mki::Tools {

struct Traffic {
    int64_t bytesRead = 0;
    int64_t bytesWritten = 0;
};

/// Bare work that the call cannot avoid, so that no kernel should be quicker.
struct Limit {
    std::string method; ///< As `streaming with plain stores on 2 threads`.
    Batch batch;        ///< It owns its memory.
};

/// What a call needs of the hardware. Each kind of demand has its own limit, and the slowest of them binds.
struct Demand {
    Traffic traffic = {};
    bool isInPlace = false;
    MultiplyAdds multiplyAdds = {};
    int64_t copies = 1; ///< The reads cycle through this many copies of the data.
};

/// Spends about `seconds` on finding the quickest way to meet each demand. A call that needs nothing has no limit.
Result<std::vector<Limit>> FindLimits(const Demand &demand, const Target &target, Stream &stream, double seconds);

} // namespace Mki::Tools
