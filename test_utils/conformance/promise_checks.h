#pragma once

// Internal: checks of the promises that can be tested only by running a call again.

#include "test_utils/case_runner.h"

namespace Mki::Test {

/// Checks the promises that the case requires, given the `outputs` of its first run. For `repeatable` it runs again
/// with other thread counts, and for `batchInvariant` on parts of the case's `batchAxes`. A call with a tile runs again
/// without it. Any difference in the bits is CHECK_FAILED.
Status CheckRequiredPromises(const Case &described, const LoadedCase &loaded, std::span<const HostTensor> outputs);

} // namespace Mki::Test
