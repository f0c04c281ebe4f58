#pragma once

// These are the only calls from mki/ to a higher layer: op_desc/ implements them for tuning files, recording and
// tracing.

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/operation.h"
#include "mki/utils/function_ref.h"

namespace Mki {

struct TunedChoice {
    const KernelRow *row = nullptr; ///< Null without a record.
    Dims tile = {};
};

namespace Detail {

/// `repeatable` and `batchInvariant` hold among calls that get their default kernels. Tuning records cover only some
/// token and thread counts, so under those promises a record may choose a tile but not a kernel.
constexpr bool MayTuneKernel(Promises required)
{
    return !required.Include(Promise::BATCH_INVARIANT) && !required.Include(Promise::REPEATABLE);
}

/// It changes whenever other records are loaded, which outdates cached plans.
extern std::atomic<uint64_t> tuningEpoch;

/// The first record that covers a valid call, found without allocating. Its kernel may still refuse the call. It fails
/// if `MKI_TUNING` names an unusable file. `note` may be null, and gets the reason why a record nearly fitted.
Result<TunedChoice> FindTuned(const Operation &operation, const LaunchParam &launch, std::string *note);

/// It starts true, so that the first launch reads the environment.
extern std::atomic<bool> mayBeObserved;
} // namespace Detail

/// The one branch that a launch pays while nothing observes it.
inline bool MayBeObserved() { return Detail::mayBeObserved.load(std::memory_order_relaxed); }

/// Whether calls are being recorded or traced. Whoever launches kernels without `Kernel::Run`, or replays them from a
/// CUDA graph, then goes through `ObserveLaunch` for each.
MKI_INTERNAL_API bool IsObserved();
/// Whether calls are being written as case files. Only registered operations can be, so nothing should be fused.
MKI_INTERNAL_API bool IsRecordingCalls();

using LaunchFunction = FunctionRef<Status()>;

/// Calls `start`, which launches that call of `kernel`, and records and traces it. `Kernel::Run` does this by itself.
Status ObserveLaunch(const Kernel &kernel, const LaunchParam &launch, const RunInfo &run, LaunchFunction start);
/// Calls `work`, and shows it in the trace under that name. It is for what is not one kernel, such as a whole program.
MKI_INTERNAL_API Status ObserveSpan(std::string_view name, LaunchFunction work);
/// Records a call that was refused before it had a kernel.
void ObserveRefusal(const Operation &operation, const LaunchParam &launch, const RunInfo &run, const Status &refusal);

} // namespace Mki
