#pragma once

#include <cstddef>
#include <span>

#include "mki/stream.h"
#include "mki/threads.h"

namespace Mki {

class Communicator;

/// What a launch borrows from its caller.
struct RunInfo {
    Stream *stream = nullptr;     ///< Needed on a GPU.
    Executor *executor = nullptr; ///< CPU threads; null for OpenMP's.
    /// At least `KernelInfo::GetScratchBytes` on the target's device, aligned to 16 bytes. It need not be initialised.
    std::span<std::byte> scratch = {};
    Communicator *communicator = nullptr; ///< For collective operations.
};

} // namespace Mki
