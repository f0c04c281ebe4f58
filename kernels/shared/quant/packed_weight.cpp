#include "kernels/shared/quant/packed_weight.h"

#include <cstring>
#include <vector>

namespace AsdOps::Quant {
using namespace Mki;
namespace {

template <class Held> int64_t PlaceIn(WeightLayout kind, const PackedLayout &layout, int64_t column, int64_t term)
{
    return kind == WeightLayout::ROWS_V1 ? PlaceInRows<Held>(layout, column, term) : PlaceInPanel<Held>(column, term);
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
    const auto weight = AnyPackedWeight::Of(packed);
    const int64_t rows = packed.desc.dims[packed.desc.Rank() - 2];
    const int64_t depth = packed.desc.dims.back();
    for (int64_t row = 0; depth != 0 && row < PackedLayout::ExpertsOf(packed.desc) * rows; ++row) {
        for (int64_t term = 0; term < depth; term += Piece::kTerms) {
            const Piece piece = weight.ReadPiece(PaddedRow(weight.layout, rows, row), term);
            for (int i = 0; i < std::min<int64_t>(Piece::kTerms, depth - term); ++i) {
                *to++ = piece.Weight(i);
            }
        }
    }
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
