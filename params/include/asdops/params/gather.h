#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, indices → y`. Picks slices of x along one axis, as ONNX Gather does; on axis 0 it is the embedding lookup.
///
/// y has the dims `x[:axis] + indices + x[axis+1:]` and x's dtype, which may be any. Indices are int32 or int64.
/// An index outside the axis is `OUT_OF_RANGE`: its slice becomes zeros, and the others are still gathered.
///
/// x may also be a packed weight `[N, K]`, from ImportWeight or PackWeight, with axis 0. y is then float32, and has
/// exactly the numbers that the rows stand for.
struct Gather {
    int64_t axis = 0;          ///< Of x. A negative one counts from the end.
    bool wrapNegative = false; ///< Whether index −1 means the last slice instead of an error.
};
MKI_FIELDS(Gather, axis, wrapNegative);

} // namespace AsdOps::OpParam
