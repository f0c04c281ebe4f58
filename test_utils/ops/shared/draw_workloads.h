#pragma once

#include <algorithm>

#include "test_utils/profile.h"

namespace Mki::Test::DrawWorkloads {

/// The golden of a top-k call sorts its whole input, which would take many seconds beyond this many elements.
inline constexpr int64_t kMaxRanked = int64_t{1} << 21;

/// [rows, choices], where the choices are actions, classes or a vocabulary.
inline Dims ShapeOfChoices(ShapeSource &source, int64_t maxRows)
{
    const int64_t elements = std::min(source.Elements(), kMaxRanked);
    const int64_t choices = source.AtMost(elements, {4, 18, 65, 256, 1000, 8192, 32000, 50257, 128256, 151936});
    return {std::min(TimesIn(elements, choices), maxRows), choices};
}

} // namespace Mki::Test::DrawWorkloads
