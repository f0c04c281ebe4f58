#pragma once

#include "kernels/shared/rows/rows.h"

namespace AsdOps::SoftmaxOp {
using namespace Rows;

enum Input : uint8_t { X };

/// Describes a call to `RowFamilies`, whose tiling is `RowTiling`.
RowCall DescribeSoftmax(const Mki::LaunchParam &launch);

} // namespace AsdOps::SoftmaxOp
