#include "test_utils/host_tensor.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/shared/quant/packed_weight.h"
#include "test_utils/float_util.h"

namespace Mki::Test {
namespace {

template <class T> int64_t ClampTo(int64_t value)
{
    if constexpr (std::integral<T>) {
        return std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    } else {
        return value;
    }
}

} // namespace

Result<HostTensor> HostTensor::Allocate(const TensorDesc &desc, int64_t offset)
{
    if (!desc.IsPresent()) {
        return HostTensor();
    }
    const TensorDesc skipped = {.dtype = desc.dtype, .dims = {offset}};
    MKI_RETURN_IF_ERROR(desc.Validate());
    MKI_RETURN_IF_ERROR(skipped.Validate().At("offset"));
    MKI_ASSIGN_OR_RETURN(Buffer buffer, Buffer::Allocate(skipped.ByteSize() + desc.ByteSize()));
    const Tensor view = {desc, buffer.Data() + skipped.ByteSize(), desc.ByteSize()};
    return HostTensor{view, std::make_shared<Buffer>(std::move(buffer))};
}

Status CheckReadable(const Tensor &tensor)
{
    MKI_RETURN_IF_ERROR(tensor.desc.Validate());
    const size_t available = tensor.data != nullptr ? tensor.dataSize : 0;
    if (available < tensor.desc.ByteSize()) {
        return InvalidArgument("it has ", available, " bytes of data, but ", tensor.desc, " needs ",
                               tensor.desc.ByteSize());
    }
    return {};
}

Result<HostTensor> RowMajor(const Tensor &tensor)
{
    MKI_RETURN_IF_ERROR(CheckReadable(tensor));
    TensorDesc desc = tensor.desc;
    desc.strides.clear();
    if (tensor.desc.IsContiguous()) {
        return HostTensor{{desc, tensor.data, tensor.dataSize}};
    }
    MKI_ASSIGN_OR_RETURN(HostTensor packed, HostTensor::Allocate(desc));
    CopyElements(packed, tensor);
    return packed;
}

Result<HostTensor> Unpacked(const Tensor &tensor)
{
    if (!tensor.desc.IsPacked()) {
        return HostTensor{tensor};
    }
    MKI_RETURN_IF_ERROR(CheckReadable(tensor));
    MKI_ASSIGN_OR_RETURN(HostTensor plain,
                         HostTensor::Allocate({.dtype = TENSOR_DTYPE_FLOAT, .dims = tensor.desc.dims}));
    AsdOps::Quant::UnpackWeight(tensor, static_cast<float *>(plain.data));
    return plain;
}

void FillUniform(const Tensor &tensor, double low, double high, std::mt19937_64 &generator)
{
    VisitDtype<kAnyFloatDtypes>(tensor.desc.dtype, [&]<class T>() {
        const double limit = LargestFinite(tensor.desc.dtype);
        const double first = std::clamp(low, -limit, limit);
        const double last = std::clamp(high, -limit, limit);
        for (T &element : StorageOf<T>(tensor)) {
            element = static_cast<T>(std::lerp(first, last, static_cast<double>(generator() >> 11) * 0x1p-53));
        }
    });
}

void FillUniformIntegers(const Tensor &tensor, int64_t low, int64_t high, std::mt19937_64 &generator)
{
    VisitDtype(tensor.desc.dtype, [&]<class T>() {
        const auto first = static_cast<uint64_t>(ClampTo<T>(low));
        const uint64_t count = static_cast<uint64_t>(ClampTo<T>(high)) - first + 1; // 0 for the whole of int64
        for (T &element : StorageOf<T>(tensor)) {
            const uint64_t word = generator();
            element = static_cast<T>(static_cast<int64_t>(first + (count == 0 ? word : word % count)));
        }
    });
}

} // namespace Mki::Test
