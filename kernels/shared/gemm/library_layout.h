#pragma once

#include "kernels/shared/gemm/operands.h"

namespace AsdOps::Gemm {

/// Whether oneDNN and cuBLASLt have a fast way for this product: one batch axis of matrices that lie by rows or by
/// columns, a bias that is one row in the output's dtype, and an output that lies by rows, in float32 or the factors'
/// dtype.
Mki::Verdict CheckLibraryLayout(const Mki::LaunchParam &launch, const MatrixProduct &product);

} // namespace AsdOps::Gemm
