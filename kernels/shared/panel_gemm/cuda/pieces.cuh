#pragma once

// What the GPU's kernels for quantised weights share. A thread reads a piece of one column at a time, so that sixteen
// threads read whole lines.

#include "kernels/common/cuda/any_float.cuh"
#include "kernels/shared/panel_gemm/panels_tiling.h"
#include "kernels/shared/panel_gemm/rescue.h"

namespace AsdOps::PanelGemm {

inline constexpr int kPieceTerms = Piece::kTerms;

/// With a quantised weight, an infinity in x counts as NaN. That matches the CPU, which cannot quantise an infinity to
/// 8 bits.
__device__ inline float InfinityToNaN(float x) { return isfinite(x) ? x : __uint_as_float(0x7FC00000); }

/// `RescueQuantisedSum` for the row that starts `offset` elements into x.
__device__ inline float RescueOnGpu(const LinearShape &shape, const Mki::PackedLayout &layout,
                                    const LinearOperands &operands, int64_t offset, int64_t column)
{
    return RescueQuantisedSum(
        RowOf(operands.weight, layout, operands.encoding, column), shape.depth,
        [&](int64_t term) { return AnyFloats{operands.x, operands.xDtype}[offset + term * shape.xStride]; });
}

/// `sum` if it is finite or outside y, and otherwise `RescueQuantisedSum`.
__device__ inline float Rescued(const LinearPanelsTilingData &tiling, const LinearOperands &operands, int64_t row,
                                int64_t column, float sum)
{
    const LinearShape &shape = tiling.shape;
    if (isfinite(sum) || row >= shape.rows || column >= shape.columns) {
        return sum;
    }
    return RescueOnGpu(shape, tiling.layout, operands, shape.xRows.Offset(row), column);
}

} // namespace AsdOps::PanelGemm
