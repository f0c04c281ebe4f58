#pragma once

// When a difference in time is more than noise.

#include "tools/bench/timing.h"

namespace Mki::Tools {

struct Gain {
    double speedup = 1; ///< Of the challenger over the default.
    double noise = 0;   ///< As a share of the time.

    bool BeatsNoise() const { return speedup > 1 + noise; }
};

/// From rounds in which the default ran twice. Whatever lies between its two times is noise.
Gain MeasureGain(const Samples &byDefault, const Samples &byDefaultAgain, const Samples &challenger);

} // namespace Mki::Tools
