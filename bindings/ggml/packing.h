#pragma once

#include <ggml.h>

#include <string_view>

#include "mki/any.h"
#include "mki/tensor.h"

namespace Mki::Ggml {

/// The call that packs one of ggml's matrices, or a stack of them, without loss.
struct Packing {
    /// It fails for a type that we lack, and for a tensor with gaps or with four axes.
    static Result<Packing> Of(const ggml_tensor *weight);

    /// The weight as ggml lays it out, or packed, in that memory.
    Tensor Source(const void *data) const { return {source, const_cast<void *>(data), source.ByteSize()}; }
    Tensor Packed(void *data) const { return {packed, data, packed.ByteSize()}; }

    std::string_view operation;
    Any param;
    TensorDesc source; ///< It always has an axis of experts, and so has the next.
    TensorDesc packed;
};

} // namespace Mki::Ggml
