#pragma once

// What a GPU thread reads of a quantised weight at a time: 16 terms of one column. Sixteen threads read whole lines.

#include "kernels/common/cuda/any_float.cuh"
#include "kernels/linear/panels/rescue.h"
#include "kernels/linear/panels/tiling/panels_tiling.h"

namespace AsdOps::LinearOp {

inline constexpr int kPieceTerms = Mki::PackedLayout::kFloatChunk;

/// The weights are `values × scale`.
struct Piece {
    float values[kPieceTerms];
    float scale;
};

/// `first` is a multiple of `kPieceTerms`. The padding of the weight may be read too.
template <class Held>
__device__ Piece ReadPiece(const Mki::PackedLayout &layout, const std::byte *weight, int64_t column, int64_t first)
{
    constexpr int64_t kColumns = Mki::PackedLayout::kPanelColumns;
    const std::byte *panel = weight + column / kColumns * layout.panelBytes;
    const std::byte *start = panel + PlaceInPanel<Held>(column % kColumns, first);
    Piece piece = {.values = {}, .scale = 1};
#pragma unroll
    for (int term = 0; term < kPieceTerms; ++term) {
        const int inLine = term % kTermsPerLine<Held>;
        const auto *word = reinterpret_cast<const uint32_t *>(start + PlaceInPanel<Held>(0, term - inLine));
        // Placing a code in the low mantissa bits of 2^23 avoids a slow integer conversion. One subtraction then
        // removes 2^23 and the zero point.
        const uint32_t code = *word >> ShiftOfCode(inLine) & ((1U << Held::kBits) - 1);
        piece.values[term] = __uint_as_float(0x4B000000 | code) - (0x1p23F + Held::kZeroPoint);
    }
    const int64_t chunk = first / kTermsPerChunk<Held>;
    const int64_t group = layout.chunksPerGroup == 1 ? chunk : chunk / layout.chunksPerGroup;
    piece.scale = Widen<Mki::bf16_t>(
        *reinterpret_cast<const Mki::bf16_t *>(panel + PlaceOfScale(layout, column % kColumns, group)));
    return piece;
}

/// With a quantised weight, an infinity in x counts as NaN. That matches the CPU, which cannot quantise an infinity to
/// 8 bits.
__device__ inline float InfinityToNaN(float x) { return isfinite(x) ? x : __uint_as_float(0x7FC00000); }

/// `sum` if it is finite or outside y, and otherwise `RescueQuantisedSum`.
template <class Held>
__device__ float Rescued(const LinearPanelsTilingData &tiling, const LinearOperands &operands, int64_t row,
                         int64_t column, float sum)
{
    const LinearShape &shape = tiling.shape;
    if (isfinite(sum) || row >= shape.rows || column >= shape.columns) {
        return sum;
    }
    const int64_t offset = shape.xRows.Offset(row);
    return RescueQuantisedSum<Held>(
        tiling.layout, operands.weight, column, shape.depth,
        [&](int64_t term) { return AnyFloats{operands.x, operands.xDtype}[offset + term * shape.xStride]; },
        [](const std::byte *place) { return Widen<Mki::bf16_t>(*reinterpret_cast<const Mki::bf16_t *>(place)); });
}

} // namespace AsdOps::LinearOp
