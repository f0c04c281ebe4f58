#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Repeats a tensor of any dtype along its axes of extent 1 and along new leading axes, as ONNX Expand does.
///
/// x and `dims` broadcast against each other, so a 1 in `dims` keeps the extent of x.
struct Expand {
    Mki::Dims dims = {}; ///< None is negative.
};
MKI_FIELDS(Expand, dims);

} // namespace AsdOps::OpParam
