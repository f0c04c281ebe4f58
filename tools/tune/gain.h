#pragma once

// Decides whether a difference in time is more than noise.

#include "tools/bench/timing.h"

namespace Mki::Tools {

struct Gain {
    double speedup = 1; ///< The default's time over the challenger's.
    double noise = 0;   ///< As a share of the time.

    bool BeatsNoise() const { return speedup > 1 + noise; }
};

/// The default ran twice in each round, and the difference between its two times is the noise.
Gain MeasureGain(const Samples &byDefault, const Samples &byDefaultAgain, const Samples &challenger);

} // namespace Mki::Tools
