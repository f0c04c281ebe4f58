#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x [T, K] or [T, k, K], weight [E, N, K], experts [T, k], bias? [E, N], scales? [T, k] → y`. Linear with a matrix
/// for each expert, of which each token has chosen k. A mixture of experts is MoeRoute, GroupedLinear, Activation and
/// GroupedLinear again.
///
/// - Without `scales`, y is `[T, k, N]`, and `y[t, j]` is Linear with expert `experts[t, j]`.
/// - With them, y is `[T, N]`: the sum over j of `scales[t, j]` times that product, added in float32 in the order of j
///   and rounded once.
/// - Expert −1 gives zeros and adds nothing, whatever its x and its scale hold. Any other outside 0 to E − 1 does the
///   same, and is `OUT_OF_RANGE`.
/// - experts is int32 or int64, and scales is any float. The other dtypes, the weight formats and the accuracy are
///   those of [Linear](#linearoperation). Pack the weight: one that is not packed is rearranged in every call.
/// - An expert that no token chose is never read. The scratch is linear in T × k, and depends only on the shapes.
/// - On a CPU, a token has the same bits with any other tokens. On a GPU, require `batchInvariant` for that.
struct GroupedLinear {
    Mki::TensorDType outDtype = Mki::TENSOR_DTYPE_UNDEFINED; ///< The dtype of y: a float, and by default that of x.
};
MKI_FIELDS(GroupedLinear, outDtype);

} // namespace AsdOps::OpParam
