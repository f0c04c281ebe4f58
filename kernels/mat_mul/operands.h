#pragma once

// What all of MatMul's families make of a call.

#include "kernels/shared/gemm/operands.h"

namespace AsdOps::MatMulOp {
using namespace Gemm;

enum Input : uint8_t { A, B, BIAS };

/// Simplified, and never transposed.
MatrixProduct ProductOf(const Mki::LaunchParam &launch);

} // namespace AsdOps::MatMulOp
