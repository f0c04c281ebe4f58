#include "kernels/shared/quant/packed_weight.h"

#include <cstring>
#include <vector>

namespace AsdOps {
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
    if constexpr (kIsCode<Held>) {
        const int code = Read<uint8_t>(at) >> (term % kTermsPerLine<Held> / 4 * 4) & ((1 << Held::kBits) - 1);
        const int64_t group = term / kTermsPerChunk<Held> / layout.chunksPerGroup;
        return static_cast<float>(code - Held::kZero) *
               static_cast<float>(Read<bf16_t>(panel + PlaceOfScale(layout, column, group)));
    } else {
        return static_cast<float>(Read<Held>(at));
    }
}

} // namespace

TensorDesc PackedDesc(const TensorDesc &weight, const OpParam::PackWeight &param)
{
    if (param.format == OpParam::PackWeight::PACK_NATIVE) {
        return {weight.dtype, TENSOR_FORMAT_PACKED, weight.dims};
    }
    const bool isInt8 = param.format == OpParam::PackWeight::PACK_INT8;
    return {
        weight.dtype, isInt8 ? TENSOR_FORMAT_PACKED_INT8 : TENSOR_FORMAT_PACKED_INT4, weight.dims, {}, param.groupSize};
}

OpParam::PackWeight PackingOf(const TensorDesc &packed)
{
    if (!packed.IsQuantised()) {
        return {};
    }
    const bool isInt8 = packed.format == TENSOR_FORMAT_PACKED_INT8;
    return {isInt8 ? OpParam::PackWeight::PACK_INT8 : OpParam::PackWeight::PACK_INT4, packed.groupSize};
}

void UnpackWeight(const Tensor &packed, float *to)
{
    const PackedLayout layout = PackedLayout::Of(packed.desc);
    const int64_t rows = packed.desc.dims[0];
    const int64_t depth = packed.desc.dims[1];
    VisitHeld(packed.desc, [&]<class Held>() {
        for (int64_t row = 0; row < rows && depth != 0; ++row) {
            const std::byte *panel =
                static_cast<const std::byte *>(packed.data) + row / PackedLayout::kPanelColumns * layout.panelBytes;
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
        for (int64_t number = 0; number < layout.panels && layout.panelBytes != 0; ++number) {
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

} // namespace AsdOps
