#pragma once

#include <cstdint>
#include <vector>

#include "op_desc/json_cursor.h"

namespace Llm {

/// YaRN slows the pairs that rotate few times within the original context, and blends those in between.
struct Yarn {
    double factor = 1;
    double context = 1;
    double fastRotations = 32;
    double slowRotations = 1;
    bool roundsOutwards = true; ///< Whether the blend starts and ends at whole pairs.
};

/// What the tables of rope are made from.
struct RopeTable {
    std::vector<double> frequencies = {}; ///< Radians a position, for each pair that is rotated.
    double amplitude = 1;

    /// The frequencies before any scaling.
    static RopeTable OfBase(double theta, int64_t elements);
    static RopeTable OfYarn(double theta, int64_t elements, const Yarn &yarn);
};

/// What an architecture assumes where its config is silent.
struct RopeDefaults {
    double theta = 10000;
    const char *thetaKey = "rope_theta";
    double rotatedShare = 1; ///< Of a head. If it is 1, the architecture takes no other.
};

/// `settings` is `rope_parameters` or `rope_scaling`, if the config has either.
Mki::Result<RopeTable> ReadRope(const Mki::JsonCursor &root, const std::optional<Mki::JsonCursor> &settings,
                                int64_t headSize, const RopeDefaults &defaults);

} // namespace Llm
