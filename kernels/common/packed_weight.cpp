#include "kernels/common/packed_weight.h"

#include <cstring>

namespace AsdOps {
using namespace Mki;
namespace {

template <class T> T Read(const std::byte *at)
{
    T value;
    std::memcpy(static_cast<void *>(&value), at, sizeof(T));
    return value;
}

template <class Held> float WeightAt(const PackedLayout &layout, const std::byte *panel, int64_t column, int64_t term)
{
    const std::byte *at = panel + PlaceInPanel<Held>(column, term);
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
                *to++ = WeightAt<Held>(layout, panel, row % PackedLayout::kPanelColumns, term);
            }
        }
    });
}

} // namespace AsdOps
