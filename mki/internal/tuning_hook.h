#pragma once

// Internal: what selection asks of the loaded tuning file. op_desc/ implements it.

#include <atomic>
#include <cstdint>
#include <string>

#include "mki/operation.h"

namespace Mki {

struct TunedChoice {
    const KernelRow *row = nullptr; ///< Null without a record.
    Dims tile = {};
};

namespace Detail {

/// A promise about bits holds among calls that get their default kernels. Records cover some token and thread counts
/// and not others, so under such a promise they may choose only a tile.
constexpr bool MayTuneKernel(Promises required)
{
    return !required.Include(Promise::BATCH_INVARIANT) && !required.Include(Promise::REPEATABLE);
}

/// It changes whenever other records are loaded, which outdates cached plans.
extern std::atomic<uint64_t> tuningEpoch;

/// The first record that covers a valid call, found without allocating. Its kernel may still refuse the call. It fails
/// if `MKI_TUNING` names an unusable file. `note` may be null, and gets the reason why a record nearly fitted.
Result<TunedChoice> FindTuned(const Operation &operation, const LaunchParam &launch, std::string *note);

} // namespace Detail
} // namespace Mki
