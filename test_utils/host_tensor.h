#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <span>

#include "mki/export.h"
#include "mki/memory.h"
#include "mki/tensor.h"
#include "op_desc/host_copy.h"

namespace Mki::Test {

/// A tensor in host memory that keeps its storage alive. Copies share the storage.
struct MKI_API HostTensor : Tensor {
    std::shared_ptr<const Buffer> storage = {};

    /// Uninitialised, and `offset` elements past an aligned address. An absent descriptor gives an absent tensor.
    static Result<HostTensor> Allocate(const TensorDesc &desc, int64_t offset = 0);
};

/// The storage of a host tensor from its first element to its last, gaps included. `T` has the element's size.
template <class T> std::span<T> StorageOf(const Tensor &tensor)
{
    return {static_cast<T *>(tensor.data), tensor.desc.ByteSize() / sizeof(T)};
}

/// Refuses a bad descriptor, and a null or short buffer.
MKI_API Status CheckReadable(const Tensor &tensor);

/// The same elements in row-major order with no gaps. A tensor that is laid out so already is borrowed, not copied.
MKI_API Result<HostTensor> RowMajor(const Tensor &tensor);

/// What PackWeight's output stands for, as float32. Any other tensor is borrowed.
MKI_API Result<HostTensor> Unpacked(const Tensor &tensor);

/// Sets the storage of a float tensor to uniform numbers from `low` to `high`, clamped to what its dtype holds.
/// The same generator gives the same numbers on every platform.
MKI_API void FillUniform(const Tensor &tensor, double low, double high, std::mt19937_64 &generator);
/// The same with whole numbers, both ends included, for a tensor of any dtype.
MKI_API void FillUniformIntegers(const Tensor &tensor, int64_t low, int64_t high, std::mt19937_64 &generator);

} // namespace Mki::Test
