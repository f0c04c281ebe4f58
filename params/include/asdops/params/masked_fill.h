#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, mask → y`. y is `value` where the bool mask is true and x elsewhere, in any dtype.
///
/// The mask broadcasts to x, and y may be the same view as x. A value that the dtype cannot hold is `OUT_OF_RANGE`:
/// for float16, −1e9 is refused and −inf is fine.
struct MaskedFill {
    Mki::Scalar value = 0; ///< What masked elements become.
};
MKI_FIELDS(MaskedFill, value);

} // namespace AsdOps::OpParam
