#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, indices, updates → y`. A copy of x with one element updated for each index, as `torch.scatter` makes it. On
/// axis 1, `y[i][indices[i][j][k]][k]` receives `updates[i][j][k]`. y may be x, and then nothing is copied.
///
/// x and updates share a dtype, and indices are int32 or int64. All have one rank, which is at least 1. The indices
/// are no larger than updates on any axis, and no larger than x on the other axes. An index outside the axis is
/// `OUT_OF_RANGE`: its update is left out, and the others are still made.
///
/// | `reduction` | An element that several indices name | Dtypes |
/// |---|---|---|
/// | `SCATTER_NONE` | gets the last of their updates | all |
/// | `SCATTER_ADD` | gets x plus their updates, added in order | all but bool |
///
/// Floats are added in float64 and rounded once, and integers wrap. Every device gives the same result.
struct ScatterElements {
    enum Reduction : uint8_t { SCATTER_NONE, SCATTER_ADD };

    int64_t axis = 0;                   ///< A negative one counts from the end.
    Reduction reduction = SCATTER_NONE; ///< Whether an update replaces its element or is added to it.
    bool wrapNegative = false;          ///< Whether index −1 means the last element instead of an error.
};
MKI_ENUM(ScatterElements::Reduction, SCATTER_NONE, SCATTER_ADD);
MKI_FIELDS(ScatterElements, axis, reduction, wrapNegative);

} // namespace AsdOps::OpParam
