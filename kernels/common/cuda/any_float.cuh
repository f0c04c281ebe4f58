#pragma once

#include <cstdint>

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/tensor_view.h"

namespace AsdOps {

/// Floats whose dtype is known only at run time, for the parts of a kernel that are not worth an instantiation each.
struct AnyFloats {
    const void *data = nullptr;
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_FLOAT;

    __device__ float operator[](int64_t offset) const
    {
        float value = 0;
        VisitFloatDtype(dtype, [&]<class T>() { value = Widen<T>(static_cast<const T *>(data)[offset]); });
        return value;
    }
};

__device__ inline float LoadFloat(const TensorView &view, int64_t offset)
{
    return AnyFloats{view.data, view.dtype}[offset];
}

__device__ inline void StoreFloat(const TensorView &view, int64_t offset, float value)
{
    VisitFloatDtype(view.dtype, [&]<class T>() { reinterpret_cast<T *>(view.data)[offset] = Narrow<T>(value); });
}

} // namespace AsdOps
