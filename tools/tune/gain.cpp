#include "tools/tune/gain.h"

#include <algorithm>
#include <cmath>

namespace Mki::Tools {

Gain MeasureGain(const Samples &byDefault, const Samples &byDefaultAgain, const Samples &challenger)
{
    // Where code and data happen to lie moves a time by this much from one process to the next, unseen within one.
    constexpr double kLeastNoise = 0.05;
    Samples differences;
    for (size_t round = 0; round < byDefault.size(); ++round) {
        differences.push_back(std::abs(byDefault[round] / byDefaultAgain[round] - 1));
    }
    return {std::min(MedianRatio(byDefault, challenger), MedianRatio(byDefaultAgain, challenger)),
            std::max(kLeastNoise, 2 * Median(differences))};
}

} // namespace Mki::Tools
