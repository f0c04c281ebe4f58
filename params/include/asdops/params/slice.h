#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Takes evenly spaced elements along some axes of a tensor of any dtype, as ONNX Slice does. The lists have
/// one entry for each sliced axis, and the other axes stay whole.
///
/// A negative start or end counts from the end of its axis, and both are then clamped to the axis. So an end of
/// `INT64_MAX` runs to the last element and, with a negative step, `INT64_MIN` runs to the first. A start that is
/// not before its end, in the direction of the step, gives an extent of 0.
struct Slice {
    Mki::Dims starts = {}; ///< The first element that is taken.
    Mki::Dims ends = {};   ///< Where to stop. It is not taken.
    Mki::Dims axes = {};   ///< None twice. A negative one counts from the end. Empty means 0, 1 and so on.
    Mki::Dims steps = {};  ///< Not 0. A negative one runs backwards. Empty means 1 for each.
};
MKI_FIELDS(Slice, starts, ends, axes, steps);

} // namespace AsdOps::OpParam
