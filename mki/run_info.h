#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "mki/stream.h"
#include "mki/threads.h"

namespace Mki {

class Communicator;

/// When a collective compares its call with those of the other ranks. Calls that differ would hang or mix up data.
/// All ranks have to choose alike.
enum class PeerCheck : uint8_t {
    ONCE, ///< At the first launch of a plan on a communicator.
    EVERY_LAUNCH,
    NEVER, ///< For a caller that has used `Communicator::Verify`.
};

/// What a launch borrows from its caller.
struct RunInfo {
    Stream *stream = nullptr;     ///< Needed on a GPU.
    Executor *executor = nullptr; ///< CPU threads; null for OpenMP's.
    /// At least `KernelInfo::GetScratchBytes` on the target's device, aligned to 16 bytes. It need not be initialised.
    std::span<std::byte> scratch = {};
    Communicator *communicator = nullptr; ///< For collective operations.
    PeerCheck peerCheck = PeerCheck::ONCE;
};

} // namespace Mki
