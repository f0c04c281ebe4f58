#pragma once

#include <cstdint>

#include "mki/status.h"

namespace Mki {

/// A way in which tensor data can be wrong. It has static storage, because a GPU passes its address back.
struct DataErrorKind {
    ErrorCode code;
    const char *message; ///< Names the operation, and has `{0}` to `{3}` for the error's numbers.
};

/// An error that a kernel found in tensor data. CPU and CUDA kernels report the same one, so the messages agree.
struct DataError {
    const DataErrorKind *kind = nullptr;
    int64_t numbers[4] = {}; ///< The position, then what the message needs.

    Status ToStatus() const
    {
        return kind == nullptr ? Status() : Status::FailStatus(kind->code, Substitute(kind->message, numbers));
    }
};

/// GPU kernels leave their first error here, in mapped host memory. A GPU's atomics need not be atomic to the host, so
/// each side writes only its own counters. An error is pending while `written` is ahead of `taken`.
struct ErrorRecord {
    uint32_t claimed = 0; ///< The GPU raises it before it writes an error.
    uint32_t written = 0; ///< The GPU raises it after it has written the error.
    uint32_t taken = 0;   ///< The host raises it, which lets the GPU claim the record again.
    DataError error = {};
};

} // namespace Mki
