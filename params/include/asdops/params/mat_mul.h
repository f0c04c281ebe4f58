#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `a [..., M, K], b [..., K, N], bias? → y [..., M, N]`. The matrix product of a and b, plus bias.
///
/// a and b are floats of one dtype, and of rank 2 or more. Their batch axes, those before the last two, broadcast
/// against each other. bias has the dtype of a or of y, and broadcasts to y. Products and bias are added in float32,
/// and rounded once. With K = 0, y is the bias, or zeros.
///
/// The order of the additions depends on the kernel, and the choice of kernel on the shape. Require `batchInvariant`
/// for a row to have the same bits with any number of other rows, and `repeatable` to rule out oneDNN and cuBLASLt.
/// Those two may add a long sum in one run, which loses more digits. Without `batchInvariant`, subnormal bfloat16
/// numbers may be read as zero.
struct MatMul {
    bool transposeA = false;                                 ///< Whether a is given as `[..., K, M]`.
    bool transposeB = false;                                 ///< Whether b is given as `[..., N, K]`.
    Mki::TensorDType outDtype = Mki::TENSOR_DTYPE_UNDEFINED; ///< The dtype of y: a float, and by default that of a.
};
MKI_FIELDS(MatMul, transposeA, transposeB, outDtype);

} // namespace AsdOps::OpParam
