#pragma once

#include "kernels/shared/rows/rows.h"

namespace AsdOps::NormOp {
using namespace Rows;

enum Input : uint8_t { X, WEIGHT, BIAS, RESIDUAL };

inline constexpr std::array kNormInputs = {ROW_X, ROW_WEIGHT, ROW_BIAS, ROW_RESIDUAL};

/// How often a row's centre may move. The first move leaves it a few floats from the mean, the second on the nearest.
inline constexpr int kCentreMoves = 2;

/// For `RowFamilies`, whose tiling is `RowTiling`.
RowCall DescribeNorm(const Mki::LaunchParam &launch);

} // namespace AsdOps::NormOp
