#include "bindings/common/dlpack.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "mki/formats/packed_layout.h"

namespace Mki::Bindings {
namespace {

// An opaque dtype has the layout, the format and our dtype in its `bits`, and the group size in its `lanes`.
constexpr int kLayoutShift = 7;
constexpr int kFormatShift = 2;
constexpr int32_t kGroupUnit = PackedLayout::kQuantisedChunk;
static_assert(kFloatDtypes.bits < (1 << (1 << kFormatShift)));
static_assert(kFormatInfos.size() <= (1 << (kLayoutShift - kFormatShift)));
static_assert(PackedLayout::kMaxGroupSize / kGroupUnit <= std::numeric_limits<uint16_t>::max());

constexpr DLDataType PlainType(TensorDType dtype)
{
    return {InfoOf(dtype).dlpackCode, static_cast<uint8_t>(8 * ElementSize(dtype)), 1};
}

std::string NameOf(DLDataType type)
{
    constexpr std::array kCodes = {"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
    const std::string lanes = type.lanes != 1 ? StrCat("x", type.lanes) : "";
    return type.code < kCodes.size() ? StrCat(kCodes[type.code], type.bits, lanes)
                                     : StrCat("DLPack's type ", type.code, " of ", type.bits, " bits");
}

Status ReadType(DLDataType type, TensorDesc &desc)
{
    if (type.code == kDLOpaqueHandle) {
        desc.layout = static_cast<WeightLayout>(type.bits >> kLayoutShift);
        desc.format = static_cast<TensorFormat>((type.bits & ((1 << kLayoutShift) - 1)) >> kFormatShift);
        desc.dtype = static_cast<TensorDType>(type.bits & ((1 << kFormatShift) - 1));
        desc.groupSize = type.lanes * kGroupUnit;
        if (desc.IsPacked() && kFloatDtypes.Contains(desc.dtype)) {
            return {};
        }
    }
    for (const TensorDType dtype : kDtypes) {
        if (const DLDataType plain = PlainType(dtype);
            plain.code == type.code && plain.bits == type.bits && plain.lanes == type.lanes) {
            desc.dtype = dtype;
            return {};
        }
    }
    return Fail(ErrorCode::UNSUPPORTED, "dtype is ", NameOf(type), ", needs ", kAllDtypes);
}

Status ReadLayout(const DLTensor &tensor, TensorDesc &desc)
{
    if (tensor.ndim < 0 || tensor.ndim > static_cast<int32_t>(kMaxRank)) {
        return InvalidArgument("rank is ", tensor.ndim, ", outside 0..", kMaxRank);
    }
    if (tensor.ndim != 0 && tensor.shape == nullptr) {
        return InvalidArgument("shape is null");
    }
    desc.dims.assign(tensor.shape, tensor.shape + tensor.ndim);
    if (tensor.strides != nullptr && std::ranges::find(desc.dims, 0) == desc.dims.end()) {
        for (size_t axis = 0; axis < desc.Rank(); ++axis) {
            desc.strides.push_back(desc.dims[axis] == 1 ? 0 : tensor.strides[axis]);
        }
    }
    // A packed tensor may have the strides of a plain one that lies row-major, and no others.
    const TensorFormat format = std::exchange(desc.format, TENSOR_FORMAT_ND);
    const auto groupSize = std::exchange(desc.groupSize, 0);
    const WeightLayout layout = std::exchange(desc.layout, {});
    MKI_RETURN_IF_ERROR(desc.Validate());
    if (desc.IsContiguous()) {
        desc.strides.clear();
    }
    desc.format = format;
    desc.groupSize = groupSize;
    desc.layout = layout;
    return desc.IsPacked() ? desc.Validate() : Status();
}

} // namespace

Result<Device> ToDevice(DLDevice device)
{
    switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return Device();
    case kDLCUDA:
    case kDLCUDAManaged: return Device{DeviceKind::CUDA, device.device_id};
    default:
        return InvalidArgument("the device has DLPack's type ", static_cast<int32_t>(device.device_type),
                               ", needs a CPU or a CUDA GPU");
    }
}

DLDevice ToDlDevice(const Device &device) { return {device.IsCpu() ? kDLCPU : kDLCUDA, device.ordinal}; }

void *DataOf(const DLTensor &tensor)
{
    return tensor.data != nullptr ? static_cast<std::byte *>(tensor.data) + tensor.byte_offset : nullptr;
}

Status ReadTensor(const DLTensor &tensor, Tensor &view)
{
    MKI_RETURN_IF_ERROR(ReadType(tensor.dtype, view.desc));
    MKI_RETURN_IF_ERROR(ReadLayout(tensor, view.desc));
    view.data = DataOf(tensor);
    view.dataSize = view.desc.ByteSize(); // DLPack has no size, so the producer vouches for it
    return {};
}

DLTensor ToDlTensor(const TensorDesc &desc, const Device &device)
{
    const int bits = static_cast<int>(desc.layout) << kLayoutShift | desc.format << kFormatShift | desc.dtype;
    const DLDataType opaque = {kDLOpaqueHandle, static_cast<uint8_t>(bits),
                               static_cast<uint16_t>(desc.groupSize / kGroupUnit)};
    return {.data = nullptr,
            .device = ToDlDevice(device),
            .ndim = static_cast<int32_t>(desc.Rank()),
            .dtype = desc.IsPacked() ? opaque : PlainType(desc.dtype),
            .shape = const_cast<int64_t *>(desc.dims.data()),
            .strides = desc.strides.empty() ? nullptr : const_cast<int64_t *>(desc.strides.data()),
            .byte_offset = 0};
}

} // namespace Mki::Bindings
