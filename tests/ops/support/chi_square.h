#pragma once

#include <algorithm>
#include <vector>

namespace Mki::Test {

/// Pearson's statistic of outcomes that number the `probabilities`.
inline double ChiSquare(const std::vector<double> &outcomes, const std::vector<double> &probabilities)
{
    double statistic = 0;
    for (size_t cell = 0; cell < probabilities.size(); ++cell) {
        const auto count = static_cast<double>(std::ranges::count(outcomes, static_cast<double>(cell)));
        const double expected = probabilities[cell] * static_cast<double>(outcomes.size());
        statistic += count == expected ? 0 : (count - expected) * (count - expected) / expected;
    }
    return statistic;
}

/// What chance exceeds once in 1,000 times, with five degrees of freedom.
inline constexpr double kChiSquareLimit = 20.515;

} // namespace Mki::Test
