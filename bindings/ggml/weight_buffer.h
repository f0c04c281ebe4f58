#pragma once

// The buffer type of packed weights. To ggml it is no host memory, so the loader fills it through `set_tensor`.

#include <ggml-backend.h>

#include "mki/tensor.h"

namespace Mki::Ggml {

ggml_backend_buffer_type_t WeightBufferType(ggml_backend_dev_t device);

bool IsWeightBufferType(ggml_backend_buffer_type_t type);
/// Whether it, or the tensor that it views, is in such a buffer.
bool IsInWeightBuffer(const ggml_tensor *tensor);
/// Fails for a tensor of a buffer that a copy has left incomplete.
Status CheckNotSpoiled(const ggml_tensor *tensor);
/// A tensor of such a buffer, with an axis of experts. It fails for a view.
Result<Tensor> PackedWeightOf(const ggml_tensor *weight);

} // namespace Mki::Ggml
