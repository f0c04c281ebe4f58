#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y…`. Cuts a tensor of any dtype along an axis, into one output for each entry of `sizes`. There is no limit
/// on their number.
struct Split {
    int64_t axis = 0;     ///< A negative one counts from the end.
    Mki::Dims sizes = {}; ///< At least one. They add up to the extent of the axis, and may be 0.
};
MKI_FIELDS(Split, axis, sizes);

} // namespace AsdOps::OpParam
