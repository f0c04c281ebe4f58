#pragma once

// The description of a call that all of MatMul's families share.

#include "kernels/shared/gemm/operands.h"

namespace AsdOps::MatMulOp {
using namespace Gemm;

enum Input : uint8_t { A, B, BIAS };

/// Returns the call as a product that is simplified, and never transposed.
MatrixProduct ProductOf(const Mki::LaunchParam &launch);
/// The same, transposed if it then has fewer rows.
MatrixProduct ProductWithFewestRows(const Mki::LaunchParam &launch);

} // namespace AsdOps::MatMulOp
