#pragma once

// Internal: the hooks behind recording and tracing, which op_desc/ implements. docs/use/recording.md describes both.

#include <atomic>
#include <string_view>

#include "mki/kernel.h"
#include "mki/utils/function_ref.h"

namespace Mki {

namespace Detail {
/// It starts true, so that the first launch reads the environment.
extern std::atomic<bool> mayBeObserved;
} // namespace Detail

/// The one branch that a launch pays while nothing observes it.
inline bool MayBeObserved() { return Detail::mayBeObserved.load(std::memory_order_relaxed); }

/// Whether calls are being recorded or traced. Whoever launches kernels without `Kernel::Run`, or replays them from a
/// CUDA graph, then goes through `ObserveLaunch` for each.
bool IsObserved();
/// Whether calls are being written as case files. Only registered operations can be, so nothing should be fused.
bool IsRecordingCalls();

using LaunchFunction = FunctionRef<Status()>;

/// Calls `start`, which launches that call of `kernel`, and records and traces it. `Kernel::Run` does this by itself.
Status ObserveLaunch(const Kernel &kernel, const LaunchParam &launch, const RunInfo &run, LaunchFunction start);
/// Calls `work`, and shows it in the trace under that name. It is for what is not one kernel, such as a whole program.
Status ObserveSpan(std::string_view name, LaunchFunction work);
/// Records a call that was refused before it had a kernel.
void ObserveRefusal(const Operation &operation, const LaunchParam &launch, const RunInfo &run, const Status &refusal);

} // namespace Mki
