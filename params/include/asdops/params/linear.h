#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x [..., K], weight [N, K], bias? [N] → y [..., N]`. `x × weightᵀ + bias`.
///
/// weight is a float tensor, or the output of PackWeight or ImportWeight, which is quicker. x has its dtype or is
/// float32; over a quantised weight it may be any float. bias is any float. Products and bias are added in float32, and
/// rounded once.
///
/// Over a quantised weight, an infinity in x or in the weight counts as NaN, and a sum overflows only if its result
/// does. Unless the weight is float8, a CPU rounds x to 8 bits in groups of 32 along a row. With m the largest
/// magnitude in its group, an element is then off by at most m / 253, or by 2⁻¹²⁶ if that is more. A GPU's errors stay
/// within that bound. Where a format subtracts a minimum, as Q4_K does, the products and the minimums are added up
/// apart. Processors with bfloat16 instructions read subnormal numbers as zero when x and the weight are both
/// bfloat16.
///
/// On a CPU, a row over a packed weight has the same bits with any number of other rows. Elsewhere, require
/// `batchInvariant` for that.
struct Linear {
    Mki::TensorDType outDtype = Mki::TENSOR_DTYPE_UNDEFINED; ///< The dtype of y: a float, and by default that of x.
};
MKI_FIELDS(Linear, outDtype);

} // namespace AsdOps::OpParam
