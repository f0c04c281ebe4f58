#pragma once

#include "kernels/shared/rows/rows.h"

namespace AsdOps::NormOp {
using namespace Rows;

enum Input : uint8_t { X, WEIGHT, BIAS, RESIDUAL, GATE };

inline constexpr std::array kNormInputs = {ROW_X, ROW_WEIGHT, ROW_BIAS, ROW_RESIDUAL};

/// A rescue shifts a row at most this often. The first shift lands within a few floats of the mean, and the second on
/// the nearest.
inline constexpr int kMaxShifts = 2;

/// Describes a call to `RowFamilies`, whose tiling is `RowTiling`.
RowCall DescribeNorm(const Mki::LaunchParam &launch);

} // namespace AsdOps::NormOp
