#include "tools/tune/gain.h"

#include <algorithm>
#include <cmath>

namespace Mki::Tools {

Gain MeasureGain(const Samples &byDefault, const Samples &byDefaultAgain, const Samples &challenger)
{
    // The addresses of code and data change a time by this much between processes, which one process cannot measure.
    constexpr double kMinNoise = 0.05;
    Samples differences;
    for (size_t round = 0; round < byDefault.size(); ++round) {
        differences.push_back(std::abs(byDefault[round] / byDefaultAgain[round] - 1));
    }
    return {std::min(MedianRatio(byDefault, challenger), MedianRatio(byDefaultAgain, challenger)),
            std::max(kMinNoise, 2 * Median(differences))};
}

} // namespace Mki::Tools
