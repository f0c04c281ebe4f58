#pragma once

// Internal: twists, which are the edge cases that the sweep adds to a plain sample, such as strides and misalignment.

#include "mki/operation.h"
#include "test_utils/sample.h"

namespace Mki::Test {

struct Twists {
    bool strides = false;
    bool misalignment = false;
    bool inPlace = false;
    bool specials = false;
    bool smallCache = false;
    bool tile = false;
};

/// Changes `described`, which is `sample` as a case. `call` is its `DescribeCall`. Returns the twists that found
/// something to change.
Twists ApplyTwists(const Twists &wanted, const Sample &sample, const Operation &operation, const LaunchParam &call,
                   SampleSource &source, Case &described);

} // namespace Mki::Test
