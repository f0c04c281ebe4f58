#pragma once

#include <algorithm>

#include "test_utils/profile.h"

namespace Mki::Test::DrawWorkloads {

/// The check of a call that ranks sorts all of it, which for the largest would take many seconds.
inline constexpr int64_t kMaxRanked = int64_t{1} << 21;

/// [rows, choices], where the choices are actions, classes or a vocabulary.
inline Dims ShapeOfChoices(ShapeSource &source, int64_t mostRows)
{
    const int64_t elements = std::min(source.Elements(), kMaxRanked);
    const int64_t choices = source.AtMost(elements, {4, 18, 65, 256, 1000, 8192, 32000, 50257, 128256, 151936});
    return {std::min(TimesIn(elements, choices), mostRows), choices};
}

} // namespace Mki::Test::DrawWorkloads
