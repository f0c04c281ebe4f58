#pragma once

// Memory for tensors, and views of it.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mki/memory.h"
#include "mki/tensor.h"

namespace Llm {

/// Memory that lives as long as the model. It comes in large blocks, because those get huge pages.
class Arena {
public:
    explicit Arena(const Mki::Device &device = {}) : device_(device) {}

    Mki::Result<Mki::Tensor> Allocate(const Mki::TensorDesc &desc);
    const Mki::Device &GetDevice() const { return device_; }
    /// The sum of the tensors' sizes.
    size_t Bytes() const { return bytes_; }

private:
    Mki::Device device_;
    std::vector<Mki::Buffer> blocks_;
    std::span<std::byte> free_;
    size_t bytes_ = 0;
};

Mki::TensorDesc Desc(Mki::TensorDType dtype, const Mki::Dims &dims);

Mki::TensorDesc WithFirstAxis(Mki::TensorDesc desc, int64_t extent);

inline Mki::Tensor FirstRows(const Mki::Tensor &tensor, int64_t count) { return tensor.Narrow(0, 0, count); }
/// Views [T, heads · headSize] as [T, heads, headSize].
Mki::Tensor SplitHeads(Mki::Tensor rows, int64_t headSize);

} // namespace Llm
