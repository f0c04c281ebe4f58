#pragma once

// Internal: the promises that only a second run can show to be kept.

#include "test_utils/case_runner.h"

namespace Mki::Test {

/// Holds a call that gave `outputs` to what its case requires. For `repeatable` it runs again with other thread counts,
/// and for `batchInvariant` on parts of the case's `batchAxes`. With a tile it runs again without.
/// Other bits are CHECK_FAILED.
Status CheckRequiredPromises(const Case &described, const LoadedCase &loaded, std::span<const HostTensor> outputs);

} // namespace Mki::Test
