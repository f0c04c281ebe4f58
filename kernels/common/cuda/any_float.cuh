#pragma once

#include <cstdint>

#include "kernels/common/cuda/element.cuh"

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

} // namespace AsdOps
