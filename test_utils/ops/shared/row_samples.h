#pragma once

#include <algorithm>
#include <utility>

#include "test_utils/sample.h"

namespace Mki::Test::RowSamples {

/// Draws a shape that the kernel entry's family is likely to take. Its rows span `axis`, and all later axes if
/// `isInner`.
inline std::pair<Dims, size_t> DrawRows(SampleSource &source, bool isInner)
{
    const std::string_view family = source.Row().family->name;
    Dims dims = source.Shape(source.Rank(family == "across" ? 2 : 0));
    size_t axis = source.Axis(dims.size());
    if (family == "across" && !source.GetTarget().IsCpu() && !source.OneIn(4)) {
        dims = {source.OneIn(8) ? source.Integer(64, 70) : source.Extent(12), source.Integer(256, 300)};
        axis = 0;
        if (isInner) {
            std::swap(dims[0], dims[1]);
            axis = 1;
        }
    } else if (family == "split" && !dims.empty()) {
        std::iter_swap(std::ranges::max_element(dims), dims.begin() + axis);
    }
    return {dims, axis};
}

} // namespace Mki::Test::RowSamples
