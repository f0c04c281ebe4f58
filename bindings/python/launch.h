#pragma once

#include "bindings/python/arguments.h"

namespace Mki::Python {

/// A call with no tensors yet.
Bindings::Call NewCall(const Operation &operation, const Any &param);

/// Allocates the outputs that `out` lacks, launches a completed call without the GIL, and returns its one output or a
/// tuple of them. Without a `plan`, this thread's context plans the call or finds it in its cache.
nb::object Launch(Bindings::Call &call, const Arguments &arguments, const Kernel *plan);

nb::object LaunchWithFreshSeed(Bindings::Call &call, const Arguments &arguments);
/// One of those two, once the outputs are inferred.
nb::object CompleteAndLaunch(Bindings::Call &call, const Arguments &arguments);

/// Waits for what this thread queued on the stream, and raises any error that a kernel found in tensor data.
void Synchronize(const Device &device, StreamHandle stream);

} // namespace Mki::Python
