#pragma once

// Where each number of a packed weight lies, and what a quantised one means. mki/formats/packed_layout.h has the sizes.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "asdops/params/pack_weight.h"
#include "kernels/shared/quant/formats.h"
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
/// | Int8 | 16 times 4 terms |
/// | Int4 | 16 times 4 bytes, whose low halves are 4 terms and whose high halves are the next 4 |
template <class Held> inline constexpr int kTermsPerLine = 4 / sizeof(Held);
template <IsQuantised Held> inline constexpr int kTermsPerLine<Held> = 32 / Held::kBits;

template <class Held>
inline constexpr int kTermsPerChunk =
    IsQuantised<Held> ? Mki::PackedLayout::kQuantisedChunk : Mki::PackedLayout::kFloatChunk;

/// The byte that holds a term, within its panel.
template <class Held> MKI_HOST_DEVICE constexpr int64_t PlaceInPanel(int64_t column, int64_t term)
{
    const int64_t line = term / kTermsPerLine<Held> * Mki::PackedLayout::kLineBytes;
    if constexpr (std::is_same_v<Held, Mki::fp16_t>) {
        return line + term % 2 * (Mki::PackedLayout::kLineBytes / 2) + column * 2;
    } else {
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

/// The descriptor of PackWeight's output on a CPU.
MKI_INTERNAL_API Mki::TensorDesc PackedDesc(const Mki::TensorDesc &weight, const OpParam::PackWeight &param);
/// The parameters that give such a descriptor.
MKI_INTERNAL_API OpParam::PackWeight PackingOf(const Mki::TensorDesc &packed);

/// Calls `visit.operator()<Held>()` for what a valid weight is held in.
template <class Visit> void VisitHeld(const Mki::TensorDesc &weight, const Visit &visit)
{
    if (!VisitQuantised(weight.format, visit)) {
        Mki::VisitDtype<Mki::kFloatDtypes>(weight.dtype, visit);
    }
}

/// Writes the numbers that a packed weight in host memory stands for, as row-major float32, which holds them
/// exactly. Packing those again gives the same numbers. It is for checks and recordings, and is not quick.
MKI_INTERNAL_API void UnpackWeight(const Mki::Tensor &packed, float *to);

/// Rearranges a packed weight in host memory for a device, and its descriptor with it. It is for checks too.
MKI_INTERNAL_API void LayOutWeightFor(Mki::DeviceKind device, Mki::Tensor &packed);

} // namespace AsdOps::Quant
