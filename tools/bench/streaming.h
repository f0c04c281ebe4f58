#pragma once

// The bandwidth half of the limit: a loop that moves a given number of bytes through one core, like the STREAM
// benchmark.

#include <cstddef>
#include <cstdint>

#include "kernels/common/hardware.h"

namespace Mki::Tools {

enum class Stores : uint8_t {
    PLAIN,
    NON_TEMPORAL,
    LIBC, ///< `memcpy` and `memset`, whose string instructions can overwrite a line without fetching it.
};

/// Whole cache lines, at aligned addresses.
struct StreamingWork {
    const std::byte *from = nullptr;
    int64_t linesRead = 0;
    std::byte *to = nullptr; ///< It may be `from`, except with `Stores::LIBC`.
    int64_t linesWritten = 0;
    Stores stores = Stores::PLAIN;
};

void StreamLines(const StreamingWork &work);

} // namespace Mki::Tools
