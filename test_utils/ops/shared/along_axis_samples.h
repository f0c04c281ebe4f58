#pragma once

#include <algorithm>

#include "test_utils/sample.h"

namespace Mki::Test::AlongAxisSamples {

struct Walk {
    Dims dims;
    size_t axis = 0;
};

/// Families for long lines would refuse most shapes of a high rank.
inline Walk DrawWalk(SampleSource &source, size_t minRank)
{
    const std::string_view family = source.Row().family->name;
    const bool needsLength = family == "split" || family == "filter";
    Walk walk = {source.Shape(needsLength ? source.Rank(1, 3) : source.Rank(minRank))};
    walk.axis = source.Axis(walk.dims.size());
    // A GPU sorts each line in a block of its own, and thousands of blocks are slow to emulate.
    if (needsLength || (family == "sort" && !source.GetTarget().IsCpu())) {
        std::iter_swap(std::ranges::max_element(walk.dims), walk.dims.begin() + walk.axis);
    }
    return walk;
}

} // namespace Mki::Test::AlongAxisSamples
