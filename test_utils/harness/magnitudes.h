#pragma once

// Internal: what stands in for a golden's magnitudes when two kernels are compared with each other.

#include "test_utils/guarded_run.h"

namespace Mki::Test {

/// For each output of `call`, a float64 bound on the terms that may have cancelled in each element. The same call on
/// absolute values gives it for sums and products; the largest finite number in the call is its floor.
Result<std::vector<HostTensor>> EstimateMagnitudes(const Operation &operation, const LaunchParam &call,
                                                   std::span<const HostTensor> outputs);

} // namespace Mki::Test
