#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, indices → y`. Picks one element of x for each index, as `torch.gather` does. On axis 1,
/// `y[i][j][k] = x[i][indices[i][j][k]][k]`.
///
/// y has the dims of the indices and x's dtype, which may be any. Indices are int32 or int64. They have the rank of x,
/// which is at least 1, and on the other axes are no larger than x. An index outside the axis is `OUT_OF_RANGE`: its
/// element becomes zero, and the others are still gathered.
struct GatherElements {
    int64_t axis = 0;          ///< A negative one counts from the end.
    bool wrapNegative = false; ///< Whether index −1 means the last element instead of an error.
};
MKI_FIELDS(GatherElements, axis, wrapNegative);

} // namespace AsdOps::OpParam
