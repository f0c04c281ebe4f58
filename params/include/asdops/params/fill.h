#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `value? → y`. Sets every element of y to one value, in any dtype.
///
/// The optional input has one element of y's dtype. It replaces the `value` parameter, and is read on its device.
/// A parameter that the dtype cannot hold is `OUT_OF_RANGE`; integers truncate, so 5.99 as int32 is 5.
struct Fill {
    Mki::Scalar value = 0; ///< Keeps every int64 and double exactly.
    Mki::Dims dims = {};   ///< Of y.
    Mki::TensorDType dtype =
        Mki::TENSOR_DTYPE_UNDEFINED; ///< Of y. Undefined means the input's, or float32 without one.
};
MKI_FIELDS(Fill, value, dims, dtype);

} // namespace AsdOps::OpParam
