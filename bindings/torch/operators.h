#pragma once

// Functions with the signatures and conventions of ATen's, on our kernels. `run.h` says where they run.

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace Mki::Torch {

/// As `at::embedding`. Its backward is `EmbeddingBackward`. A `paddingIdx` of −1 means none, and `sparse` is refused.
at::Tensor Embedding(const at::Tensor &weight, const at::Tensor &indices, int64_t paddingIdx = -1,
                     bool scaleGradByFreq = false, bool sparse = false);

/// As `at::embedding_backward`, but 16-bit rows are added in float32. It has no derivative of its own.
at::Tensor EmbeddingBackward(const at::Tensor &grad, const at::Tensor &indices, int64_t numWeights,
                             int64_t paddingIdx = -1, bool scaleGradByFreq = false, bool sparse = false);

/// As `at::fill`: a new tensor like `self`, full of `value`.
at::Tensor FillScalar(const at::Tensor &self, const at::Scalar &value);
/// `value` has rank 0 and any dtype. It is on the device of `self`, where it is read without waiting, or on the CPU.
at::Tensor FillTensor(const at::Tensor &self, const at::Tensor &value);

/// As `at::fill_`. They return `self`.
at::Tensor &FillScalarInPlace(at::Tensor &self, const at::Scalar &value);
at::Tensor &FillTensorInPlace(at::Tensor &self, const at::Tensor &value);

} // namespace Mki::Torch
