#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x… → y`. Joins one or more tensors along an axis, in order. There is no limit on their number.
///
/// They share one dtype, which may be any, and agree on every other axis. A part may be empty.
struct Concat {
    int64_t axis = 0; ///< A negative one counts from the end.
};
MKI_FIELDS(Concat, axis);

} // namespace AsdOps::OpParam
