#pragma once

#include <cstddef>
#include <cstdint>

#include "mki/kernel_table.h"
#include "mki/utils/host_device.h"

namespace AsdOps {

/// A tensor of rank 4 or less, as plain bytes that either device can read. It serves the operands that are not worth an
/// instantiation for each dtype.
struct TensorView {
    static constexpr size_t kMaxRank = 4;

    std::byte *data = nullptr; ///< Null for an input that is absent.
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_UNDEFINED;
    int64_t strides[kMaxRank] = {}; ///< They are 0 past the rank.

    static TensorView Of(const Mki::Tensor &tensor)
    {
        TensorView view = {static_cast<std::byte *>(tensor.data), tensor.desc.dtype};
        const Mki::Dims &dims = tensor.desc.dims;
        int64_t dense = 1;
        for (size_t axis = dims.size(); axis-- > 0 && tensor.desc.Numel() != 0; dense *= dims[axis]) {
            view.strides[axis] = tensor.desc.strides.empty() ? dense : tensor.desc.strides[axis];
        }
        return view;
    }
    static TensorView In(const Mki::LaunchParam &launch, size_t input)
    {
        return launch.HasInTensor(input) ? Of(launch.GetInTensor(input)) : TensorView();
    }
    static TensorView Out(const Mki::LaunchParam &launch, size_t output)
    {
        return output < launch.GetOutTensorCount() ? Of(launch.GetOutTensor(output)) : TensorView();
    }

    MKI_HOST_DEVICE bool IsPresent() const { return dtype != Mki::TENSOR_DTYPE_UNDEFINED; }
    MKI_HOST_DEVICE int64_t Offset(int64_t i, int64_t j = 0, int64_t k = 0, int64_t l = 0) const
    {
        return i * strides[0] + j * strides[1] + k * strides[2] + l * strides[3];
    }
    /// An element, where the dtype is known.
    template <class T> MKI_HOST_DEVICE T &At(int64_t i, int64_t j = 0, int64_t k = 0, int64_t l = 0) const
    {
        return reinterpret_cast<T *>(data)[Offset(i, j, k, l)];
    }
    /// An element of int32 or int64.
    MKI_HOST_DEVICE int64_t Index(int64_t i, int64_t j = 0) const
    {
        return dtype == Mki::TENSOR_DTYPE_INT64 ? At<int64_t>(i, j) : At<int32_t>(i, j);
    }
    /// An element of any float dtype.
    MKI_HOST_DEVICE float Float(int64_t i, int64_t j = 0) const
    {
        return dtype == Mki::TENSOR_DTYPE_FLOAT  ? At<float>(i, j)
               : dtype == Mki::TENSOR_DTYPE_BF16 ? static_cast<float>(At<Mki::bf16_t>(i, j))
                                                 : static_cast<float>(At<Mki::fp16_t>(i, j));
    }
};

} // namespace AsdOps
