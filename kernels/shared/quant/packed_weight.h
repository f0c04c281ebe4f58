#pragma once

// Where each number of a packed weight lies, and what a quantised one means. mki/formats/packed_layout.h has the sizes.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "asdops/params/pack_weight.h"
#include "kernels/shared/quant/formats.h"
#include "kernels/shared/quant/packed_matrix.h"
#include "mki/export.h"
#include "mki/formats/packed_layout.h"
#include "mki/utils/host_device.h"

namespace AsdOps::Quant {

/// A line holds this many terms of each column of its panel. `Held` is a float type or the traits of a format.
///
/// | Held | A line is |
/// |---|---|
/// | float | 16 columns |
/// | bf16_t | 16 pairs of terms, as the instructions for bfloat16 take them |
/// | fp16_t | 16 columns of one term, then of the next |
/// | Others | See packed_matrix.h |
template <class Held> inline constexpr int kTermsPerLine = 4 / sizeof(Held);
template <IsQuantised Held> inline constexpr int kTermsPerLine<Held> = 32 / Held::kBits;

template <class Held>
inline constexpr int kTermsPerChunk =
    IsQuantised<Held> ? Mki::PackedLayout::kQuantisedChunk : Mki::PackedLayout::kFloatChunk;

/// The byte that holds a term, within its panel.
template <class Held> MKI_HOST_DEVICE constexpr int64_t PlaceInPanel(int64_t column, int64_t term)
{
    if constexpr (std::is_same_v<Held, Mki::fp16_t> || std::is_same_v<Held, Mki::fp8_e4m3_t>) {
        return (term * Mki::PackedLayout::kPanelColumns + column) * static_cast<int64_t>(sizeof(Held));
    } else {
        const int64_t line = term / kTermsPerLine<Held> * Mki::PackedLayout::kLineBytes;
        return line + column * 4 + (IsQuantised<Held> ? term % 4 : term % kTermsPerLine<Held> * 2);
    }
}

/// The same in `WeightLayout::ROWS_V1`, which holds floats.
template <class Held>
MKI_HOST_DEVICE constexpr int64_t PlaceInRows(const Mki::PackedLayout &layout, int64_t column, int64_t term)
{
    return (column * layout.RowStride() + term) * static_cast<int64_t>(sizeof(Held));
}

/// Returns where the code of a line's term lies in the 4 bytes of its column.
MKI_HOST_DEVICE constexpr int ShiftOfCode(int term) { return term % 4 * 8 + term / 4 * 4; }

/// `PlaceInPanel` for the scale of a group.
MKI_HOST_DEVICE constexpr int64_t PlaceOfScale(const Mki::PackedLayout &layout, int64_t column, int64_t group)
{
    return layout.chunks * layout.chunkBytes +
           (group * Mki::PackedLayout::kPanelColumns + column) * Mki::PackedLayout::kScaleBytes;
}

/// Reads 16 weights of a packed float weight.
template <class T>
MKI_HOST_DEVICE Piece ReadFloatPiece(const std::byte *data, const Mki::PackedLayout &layout, Mki::WeightLayout kind,
                                     int64_t row, int64_t term)
{
    constexpr int64_t kRows = Mki::PackedLayout::kPanelColumns;
    const std::byte *panel = data + row / kRows * layout.panelBytes;
    Piece piece = {.values = {}, .scale = 1, .offset = 0};
    MKI_UNROLL
    for (int i = 0; i < Piece::kTerms; ++i) {
        const int64_t place = kind == Mki::WeightLayout::ROWS_V1 ? PlaceInRows<T>(layout, row % kRows, term + i)
                                                                 : PlaceInPanel<T>(row % kRows, term + i);
        piece.values[i] = *reinterpret_cast<const T *>(panel + place);
    }
    return piece;
}

/// A packed weight of any format, for kernels that read it a piece at a time.
struct AnyPackedWeight {
    const std::byte *data = nullptr;
    Mki::PackedLayout layout = {};
    Mki::Encoding encoding = {};
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_FLOAT;
    Mki::WeightLayout kind = {};

    static AnyPackedWeight Of(const Mki::Tensor &packed)
    {
        return {static_cast<const std::byte *>(packed.data), Mki::PackedLayout::Of(packed.desc),
                Mki::InfoOf(packed.desc.format).encoding, packed.desc.dtype, packed.desc.layout};
    }

    /// `row` counts as in `RowOf`, and `term` is a multiple of 16.
    MKI_HOST_DEVICE Piece ReadPiece(int64_t row, int64_t term) const
    {
        if (encoding.codeBits != 0) {
            return RowOf(data, layout, encoding, row).ReadPiece(term);
        }
        return dtype == Mki::TENSOR_DTYPE_FLOAT  ? ReadFloatPiece<float>(data, layout, kind, row, term)
               : dtype == Mki::TENSOR_DTYPE_BF16 ? ReadFloatPiece<Mki::bf16_t>(data, layout, kind, row, term)
                                                 : ReadFloatPiece<Mki::fp16_t>(data, layout, kind, row, term);
    }
};

/// The number of a row in `RowOf`, from its number among the `rows` × experts that exist.
MKI_HOST_DEVICE constexpr int64_t PaddedRow(const Mki::PackedLayout &layout, int64_t rows, int64_t row)
{
    return row / rows * layout.panels * Mki::PackedLayout::kPanelColumns + row % rows;
}

/// The descriptor of PackWeight's output on a CPU.
MKI_INTERNAL_API Mki::TensorDesc PackedDesc(const Mki::TensorDesc &weight, const OpParam::PackWeight &param);
/// The parameters that give such a descriptor.
MKI_INTERNAL_API OpParam::PackWeight PackingOf(const Mki::TensorDesc &packed);

/// Calls `visit.operator()<Held>()` for what a valid output of PackWeight is held in.
template <class Visit> void VisitHeld(const Mki::TensorDesc &weight, const Visit &visit)
{
    if (!VisitAmong<QuantisedFormats>(weight.format, visit)) {
        Mki::VisitDtype<Mki::kFloatDtypes>(weight.dtype, visit);
    }
}

/// Writes the numbers that a packed weight in host memory stands for, as row-major float32, which holds them
/// exactly. It is for checks and recordings, and is not quick.
MKI_INTERNAL_API void UnpackWeight(const Mki::Tensor &packed, float *to);

/// Rearranges a packed weight in host memory for a device, and its descriptor with it. It is for checks too.
MKI_INTERNAL_API void LayOutWeightFor(Mki::DeviceKind device, Mki::Tensor &packed);

} // namespace AsdOps::Quant
