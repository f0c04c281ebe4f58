#pragma once

#include <optional>
#include <string>

#include "test_utils/case_runner.h"

namespace Mki::Tools {

/// The median times. A time that could not be measured is absent.
struct Timings {
    std::optional<double> microseconds = {}; ///< A planned launch.
    std::optional<double> byNameMicroseconds = {};
    std::optional<double> torchMicroseconds = {};
    std::optional<double> speedup = {};
    std::optional<double> limitMicroseconds = {};
    std::optional<double> limitShare = {};
    std::optional<double> gigabytesPerSecond = {};
    std::optional<double> gigaflops = {}; ///< Two for each multiply-add.
    /// The interquartile range over the median: of the rounds' speedups, or without those of their times.
    std::optional<double> spread = {};
    std::string limitMethod = {};
};

struct Measurement {
    Test::CaseResult check;
    Timings timings = {};

    /// Makes the result for a case whose check found nothing wrong.
    static Measurement Of(Test::CaseResult check, const Result<Timings> &timings);
};

/// A GPU machine may have no LibTorch, but it has the CPU kernels.
Test::CheckAgainst BestCheck(const Case &described, const Target &target);

/// Checks a case and, unless that went wrong, times it for about `seconds`.
Measurement Measure(const Case &described, const Target &target, double seconds);

/// `Measure` for a case that is a whole program.
Measurement MeasureProgram(const Case &described, const Target &target, double seconds);

} // namespace Mki::Tools
