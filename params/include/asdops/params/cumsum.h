#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. The running total along one axis, for floats, float64, int32 and int64. y has x's dtype and dims.
///
/// - The total is kept in float64, with its rounding error if x is float64, so length costs no accuracy. Integers wrap.
/// - The order of additions depends only on the device and on the extent and stride of the axis.
struct Cumsum {
    int64_t axis = -1;      ///< A negative one counts from the end.
    bool exclusive = false; ///< Leaves each element out of its own total, so that the first total is 0.
    bool reverse = false;   ///< Runs from the end of the axis to its start.
};
MKI_FIELDS(Cumsum, axis, exclusive, reverse);

} // namespace AsdOps::OpParam
