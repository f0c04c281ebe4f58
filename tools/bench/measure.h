#pragma once

#include <optional>
#include <string>

#include "test_utils/case_runner.h"

namespace Mki::Tools {

/// Medians, of what could be timed.
struct Timings {
    std::optional<double> microseconds = {}; ///< A planned launch.
    std::optional<double> byNameMicroseconds = {};
    std::optional<double> torchMicroseconds = {};
    std::optional<double> speedup = {};
    std::optional<double> limitMicroseconds = {};
    std::optional<double> limitShare = {};
    std::optional<double> gigabytesPerSecond = {};
    std::string limitMethod = {};
};

struct Measurement {
    Test::CaseResult check;
    Timings timings = {};
};

/// Checks a case and, unless that went wrong, times it for about `seconds`.
Measurement Measure(const Case &described, const Target &target, double seconds);

} // namespace Mki::Tools
