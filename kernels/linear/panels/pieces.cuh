#pragma once

// What the GPU's kernels for quantised weights share. A thread reads a piece of one column at a time, so that sixteen
// threads read whole lines.

#include "kernels/common/cuda/any_float.cuh"
#include "kernels/linear/panels/rescue.h"
#include "kernels/linear/panels/tiling/panels_tiling.h"

namespace AsdOps::LinearOp {

inline constexpr int kPieceTerms = Piece::kTerms;

/// With a quantised weight, an infinity in x counts as NaN. That matches the CPU, which cannot quantise an infinity to
/// 8 bits.
__device__ inline float InfinityToNaN(float x) { return isfinite(x) ? x : __uint_as_float(0x7FC00000); }

/// `sum` if it is finite or outside y, and otherwise `RescueQuantisedSum`.
__device__ inline float Rescued(const LinearPanelsTilingData &tiling, const LinearOperands &operands, int64_t row,
                                int64_t column, float sum)
{
    const LinearShape &shape = tiling.shape;
    if (isfinite(sum) || row >= shape.rows || column >= shape.columns) {
        return sum;
    }
    const int64_t offset = shape.xRows.Offset(row);
    return RescueQuantisedSum(
        RowOf(operands.weight, tiling.layout, operands.encoding, column), shape.depth,
        [&](int64_t term) { return AnyFloats{operands.x, operands.xDtype}[offset + term * shape.xStride]; });
}

} // namespace AsdOps::LinearOp
