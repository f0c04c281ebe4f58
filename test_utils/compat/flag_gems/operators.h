#pragma once

#include "bindings/torch/operators.h"

// NOLINTBEGIN(readability-identifier-naming): FlagGems' names
namespace flag_gems {

inline at::Tensor embedding(const at::Tensor &weight, const at::Tensor &indices, int64_t padding_idx = -1,
                            bool scale_grad_by_freq = false, bool sparse = false)
{
    return Mki::Torch::Embedding(weight, indices, padding_idx, scale_grad_by_freq, sparse);
}

inline at::Tensor embedding_backward(const at::Tensor &grad, const at::Tensor &indices, int64_t num_weights,
                                     int64_t padding_idx = -1, bool scale_grad_by_freq = false, bool sparse = false)
{
    return Mki::Torch::EmbeddingBackward(grad, indices, num_weights, padding_idx, scale_grad_by_freq, sparse);
}

inline constexpr auto &fill_scalar = Mki::Torch::FillScalar;
inline constexpr auto &fill_tensor = Mki::Torch::FillTensor;
inline constexpr auto &fill_scalar_ = Mki::Torch::FillScalarInPlace;
inline constexpr auto &fill_tensor_ = Mki::Torch::FillTensorInPlace;

} // namespace flag_gems
// NOLINTEND(readability-identifier-naming)
