#include "mki/formats/packed_layout.h"

namespace Mki {
namespace {

int64_t PartsOf(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

} // namespace

PackedLayout PackedLayout::Of(const TensorDesc &weight)
{
    PackedLayout layout = {.panels = PartsOf(weight.dims[0], kPanelColumns)};
    int64_t scaleBytes = 0;
    if (weight.IsQuantised()) {
        layout.chunks = PartsOf(weight.dims[1], kQuantisedChunk);
        layout.chunkBytes = kQuantisedChunk * kPanelColumns / (weight.format == TENSOR_FORMAT_PACKED_INT4 ? 2 : 1);
        layout.chunksPerGroup = weight.groupSize / kQuantisedChunk;
        scaleBytes = PartsOf(layout.chunks, layout.chunksPerGroup) * kPanelColumns * kScaleBytes;
    } else {
        layout.chunks = PartsOf(weight.dims[1], kFloatChunk);
        layout.chunkBytes = kFloatChunk * kPanelColumns * ElementSize(weight.dtype);
    }
    layout.panelBytes = layout.chunks * layout.chunkBytes + PartsOf(scaleBytes, kLineBytes) * kLineBytes;
    return layout;
}

Status PackedLayout::Validate(const TensorDesc &weight)
{
    if (weight.Rank() != 2 || !kFloatDtypes.Contains(weight.dtype) || !weight.strides.empty()) {
        return InvalidArgument(weight, " needs rank 2, no strides, and the dtype ", kFloatDtypes);
    }
    if (weight.IsQuantised() &&
        (weight.groupSize <= 0 || weight.groupSize % kQuantisedChunk != 0 || weight.groupSize > kMaxGroupSize)) {
        return InvalidArgument("groupSize is ", weight.groupSize, ", needs a multiple of ", kQuantisedChunk, " up to ",
                               kMaxGroupSize);
    }
    const TensorDesc filled = {.dtype = weight.dtype,
                               .dims = {weight.dims[0] + kPanelColumns, weight.dims[1] + 2 * kQuantisedChunk}};
    return filled.Validate().At("with its padding");
}

WeightLayout LayoutOn(DeviceKind device, TensorFormat format)
{
    const bool isForCublasLt = device == DeviceKind::CUDA && format == TENSOR_FORMAT_PACKED;
    return isForCublasLt ? WeightLayout::ROWS_V1 : WeightLayout::PANELS_V1;
}

} // namespace Mki
