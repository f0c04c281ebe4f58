#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → values, int64 indices`. The `k` largest or smallest elements along one axis, for floats, float64, int32 and
/// int64. Both outputs have x's dims, with `k` on that axis.
///
/// - The results are sorted, the most extreme first. The lower index wins ties, so with `k` equal to the extent this
///   is a stable sort.
/// - NaN is larger than every number, and all NaNs tie. So do 0 and −0. `values` has the elements' own bits.
/// - An axis of 2^32 elements or more is `RESOURCE_EXHAUSTED`.
struct TopK {
    int64_t k = 1;       ///< From 0 to the extent of the axis.
    int64_t axis = -1;   ///< A negative one counts from the end.
    bool largest = true; ///< If false, the smallest.
};
MKI_FIELDS(TopK, k, axis, largest);

} // namespace AsdOps::OpParam
