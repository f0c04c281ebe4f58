#include "mki/formats/packed_layout.h"

namespace Mki {
namespace {

int64_t PartsOf(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

} // namespace

PackedLayout PackedLayout::Of(const TensorDesc &weight)
{
    const int64_t depth = weight.dims.back();
    PackedLayout layout = {.panels = PartsOf(weight.dims[weight.Rank() - 2], kPanelColumns)};
    int64_t scaleBytes = 0;
    if (const Encoding &encoding = InfoOf(weight.format).encoding; weight.IsQuantised()) {
        layout.chunks = PartsOf(depth, kQuantisedChunk);
        layout.chunkBytes = kQuantisedChunk * kPanelColumns * encoding.codeBits / 8;
        layout.chunksPerGroup = weight.groupSize / kQuantisedChunk;
        scaleBytes = PartsOf(layout.chunks, layout.chunksPerGroup) * kPanelColumns * encoding.RecordBytes();
    } else {
        layout.chunks = PartsOf(depth, kFloatChunk);
        layout.chunkBytes = kFloatChunk * kPanelColumns * ElementSize(weight.dtype);
    }
    layout.panelBytes = layout.chunks * layout.chunkBytes + PartsOf(scaleBytes, kLineBytes) * kLineBytes;
    return layout;
}

Status PackedLayout::Validate(const TensorDesc &weight)
{
    if (weight.Rank() < 2 || weight.Rank() > 3 || !kFloatDtypes.Contains(weight.dtype) || !weight.strides.empty()) {
        return InvalidArgument(weight, " needs rank 2 or 3, no strides, and the dtype ", kFloatDtypes);
    }
    if (weight.IsQuantised() &&
        (weight.groupSize <= 0 || weight.groupSize % kQuantisedChunk != 0 || weight.groupSize > kMaxGroupSize)) {
        return InvalidArgument("groupSize is ", weight.groupSize, ", needs a multiple of ", kQuantisedChunk, " up to ",
                               kMaxGroupSize);
    }
    const FormatInfo &info = InfoOf(weight.format);
    if (info.IsImported() && weight.dtype != TENSOR_DTYPE_FLOAT) {
        return InvalidArgument(weight, " needs the dtype float32");
    }
    if (info.IsGguf() && (weight.groupSize != info.gguf.weights || weight.dims.back() % info.gguf.weights != 0)) {
        return InvalidArgument(weight, " needs groups of ", info.gguf.weights, ", and rows of whole groups");
    }
    if (info.encoding.codes == CodeKind::FLOAT8 && weight.groupSize % kFloat8Group != 0) {
        return InvalidArgument("groupSize is ", weight.groupSize, ", needs a multiple of ", kFloat8Group);
    }
    const TensorDesc filled = {.dtype = weight.dtype,
                               .dims = {ExpertsOf(weight), weight.dims[weight.Rank() - 2] + kPanelColumns,
                                        weight.dims.back() + 2 * kQuantisedChunk}};
    return filled.Validate().At("with its padding");
}

WeightLayout LayoutOn(DeviceKind device, TensorFormat format)
{
    const bool isForCublasLt = device == DeviceKind::CUDA && format == TENSOR_FORMAT_PACKED;
    return isForCublasLt ? WeightLayout::ROWS_V1 : WeightLayout::PANELS_V1;
}

} // namespace Mki
