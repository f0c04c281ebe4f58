#include "kernels/shared/quant/packed_weight.h"

#include <cstring>
#include <vector>

namespace AsdOps::Quant {
using namespace Mki;
namespace {

template <class T> T Read(const std::byte *at)
{
    T value;
    std::memcpy(static_cast<void *>(&value), at, sizeof(T));
    return value;
}

template <class Held> int64_t PlaceIn(WeightLayout kind, const PackedLayout &layout, int64_t column, int64_t term)
{
    return kind == WeightLayout::ROWS_V1 ? PlaceInRows<Held>(layout, column, term) : PlaceInPanel<Held>(column, term);
}

template <class Held>
float WeightAt(WeightLayout kind, const PackedLayout &layout, const std::byte *panel, int64_t column, int64_t term)
{
    const std::byte *at = panel + PlaceIn<Held>(kind, layout, column, term);
    if constexpr (IsQuantised<Held>) {
        const int code = Read<uint8_t>(at) >> (term % kTermsPerLine<Held> / 4 * 4) & ((1 << Held::kBits) - 1);
        const int64_t group = term / kTermsPerChunk<Held> / layout.chunksPerGroup;
        return static_cast<float>(code - Held::kZeroPoint) *
               static_cast<float>(Read<bf16_t>(panel + PlaceOfScale(layout, column, group)));
    } else {
        return static_cast<float>(Read<Held>(at));
    }
}

// These are the tensor formats that the values of `PackWeight::Format` give.
constexpr std::array kPackedFormats = {TENSOR_FORMAT_PACKED, TENSOR_FORMAT_PACKED_INT8, TENSOR_FORMAT_PACKED_INT4};

} // namespace

TensorDesc PackedDesc(const TensorDesc &weight, const OpParam::PackWeight &param)
{
    TensorDesc packed = {weight.dtype, kPackedFormats.at(param.format), weight.dims};
    packed.groupSize = packed.IsQuantised() ? param.groupSize : 0;
    return packed;
}

OpParam::PackWeight PackingOf(const TensorDesc &packed)
{
    if (!packed.IsQuantised()) {
        return {};
    }
    const auto index = std::ranges::find(kPackedFormats, packed.format) - kPackedFormats.begin();
    return {static_cast<OpParam::PackWeight::Format>(index), packed.groupSize};
}

void UnpackWeight(const Tensor &packed, float *to)
{
    const PackedLayout layout = PackedLayout::Of(packed.desc);
    const int64_t rows = packed.desc.dims[packed.desc.Rank() - 2];
    const int64_t depth = packed.desc.dims.back();
    VisitHeld(packed.desc, [&]<class Held>() {
        for (int64_t i = 0; depth != 0 && i < PackedLayout::ExpertsOf(packed.desc) * rows; ++i) {
            const int64_t row = i % rows;
            const std::byte *panel = static_cast<const std::byte *>(packed.data) + i / rows * layout.MatrixBytes() +
                                     row / PackedLayout::kPanelColumns * layout.panelBytes;
            for (int64_t term = 0; term < depth; ++term) {
                *to++ = WeightAt<Held>(packed.desc.layout, layout, panel, row % PackedLayout::kPanelColumns, term);
            }
        }
    });
}

void LayOutWeightFor(DeviceKind device, Tensor &packed)
{
    const WeightLayout to = LayoutOn(device, packed.desc.format);
    const WeightLayout from = std::exchange(packed.desc.layout, to);
    if (from == to) {
        return;
    }
    const PackedLayout layout = PackedLayout::Of(packed.desc);
    VisitDtype<kFloatDtypes>(packed.desc.dtype, [&]<class T>() {
        for (int64_t number = 0;
             layout.panelBytes != 0 && number < PackedLayout::ExpertsOf(packed.desc) * layout.panels; ++number) {
            std::byte *panel = static_cast<std::byte *>(packed.data) + number * layout.panelBytes;
            const std::vector<std::byte> before(panel, panel + layout.panelBytes);
            for (int64_t column = 0; column < PackedLayout::kPanelColumns; ++column) {
                for (int64_t term = 0; term < layout.RowStride(); ++term) {
                    std::memcpy(panel + PlaceIn<T>(to, layout, column, term),
                                &before[PlaceIn<T>(from, layout, column, term)], sizeof(T));
                }
            }
        }
    });
}

} // namespace AsdOps::Quant
