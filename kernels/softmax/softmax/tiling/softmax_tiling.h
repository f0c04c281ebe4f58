#pragma once

#include "kernels/shared/rows/rows.h"

namespace AsdOps {

/// For `RowFamilies`, whose tiling is `RowTiling`.
RowCall DescribeSoftmax(const Mki::LaunchParam &launch);

} // namespace AsdOps
