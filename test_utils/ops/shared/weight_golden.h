#pragma once

#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <limits>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::WeightGoldens {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The bounds of the contracts: a share of the largest magnitude in a group, or the smallest normal number.
inline constexpr double kInt8Error = 1 / 253.0;

inline constexpr double kMinError = 0x1p-126;

/// For each element, the largest magnitude in its group along the last axis.
inline at::Tensor LargestInGroup(const at::Tensor &values, int64_t groupSize)
{
    const int64_t depth = values.size(-1);
    if (values.numel() == 0) {
        return values.abs();
    }
    groupSize = std::min(groupSize, depth);
    const at::Tensor groups = at::constant_pad_nd(values.abs(), {0, (groupSize - depth % groupSize) % groupSize})
                                  .unflatten(-1, {-1, groupSize});
    return groups.amax(-1, true).expand_as(groups).flatten(-2).narrow(-1, 0, depth);
}

} // namespace Mki::Test::WeightGoldens
