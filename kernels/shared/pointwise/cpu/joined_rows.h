#pragma once

#include "kernels/shared/pointwise/cpu/pointwise_driver.h"

namespace AsdOps::Pointwise {

inline constexpr int64_t kMinRowsToJoin = 64;

/// Short rows end in partial vectors. Where only a broadcast row keeps them apart, this repeats that row in a buffer
/// and computes many as one. It takes one plane, and returns false, with nothing done, if the rows cannot be joined.
bool ComputeWithJoinedRows(const PointwiseBlock &block, const PointwiseTiling &tiling, BlockFunction compute);

} // namespace AsdOps::Pointwise
