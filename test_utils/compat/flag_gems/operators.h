#pragma once

// The functions of FlagGems' C++ interface that our operations can serve. An argument that asks for more is refused.

#include <ATen/core/grad_mode.h>

#include <string>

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

using OptionalTensor = std::optional<at::Tensor>;
using Mki::Torch::TensorPair;

inline at::Tensor zeros(at::IntArrayRef size, std::optional<at::ScalarType> dtype = {},
                        std::optional<at::Layout> layout = {}, std::optional<at::Device> device = {},
                        std::optional<bool> pin_memory = {})
{
    return Mki::Torch::Zeros(size,
                             at::TensorOptions().dtype(dtype).layout(layout).device(device).pinned_memory(pin_memory));
}

inline at::Tensor add_tensor(const at::Tensor &self, const at::Tensor &other, const at::Scalar &alpha = 1)
{
    return Mki::Torch::Add(self, other, alpha);
}

inline at::Tensor add_scalar(const at::Tensor &self, const at::Scalar &other, const at::Scalar &alpha = 1)
{
    return Mki::Torch::Add(self, other, alpha);
}

inline at::Tensor &add_tensor_inplace(at::Tensor &self, const at::Tensor &other, const at::Scalar &alpha = 1)
{
    return Mki::Torch::StoreIn(self, add_tensor(self, other.expand(self.sizes()), alpha));
}

inline at::Tensor &add_scalar_inplace(at::Tensor &self, const at::Scalar &other, const at::Scalar &alpha = 1)
{
    return Mki::Torch::StoreIn(self, add_scalar(self, other, alpha));
}

inline constexpr auto &true_div = Mki::Torch::Div;

inline at::Tensor true_div_(at::Tensor &a, const at::Tensor &b)
{
    return Mki::Torch::StoreIn(a, true_div(a, b.expand(a.sizes())));
}

inline constexpr auto &mm_tensor = Mki::Torch::MatMul;
inline constexpr auto &bmm = Mki::Torch::MatMul;

inline at::Tensor &mm_out_tensor(const at::Tensor &mat1, const at::Tensor &mat2, at::Tensor &out)
{
    return Mki::Torch::StoreIn(out, mm_tensor(mat1, mat2));
}

inline at::Tensor addmm(const at::Tensor &self, const at::Tensor &mat1, const at::Tensor &mat2,
                        const at::Scalar &beta = 1, const at::Scalar &alpha = 1)
{
    return Mki::Torch::Addmm(self, mat1, mat2, beta, alpha);
}

inline at::Tensor &addmm_out(const at::Tensor &self, const at::Tensor &mat1, const at::Tensor &mat2,
                             const at::Scalar &beta, const at::Scalar &alpha, at::Tensor &out)
{
    return Mki::Torch::StoreIn(out, Mki::Torch::Addmm(self, mat1, mat2, beta, alpha));
}

inline at::Tensor rwkv_mm_sparsity(const at::Tensor &k, const at::Tensor &v)
{
    return Mki::Torch::MatMul(k.unsqueeze(0), v).squeeze(0);
}

inline at::Tensor sum(const at::Tensor &self, std::optional<at::ScalarType> dtype = {})
{
    return Mki::Torch::Sum(self, std::nullopt, false, dtype);
}

inline at::Tensor sum_dim(const at::Tensor &self, at::OptionalIntArrayRef dim, bool keepdim = false,
                          std::optional<at::ScalarType> dtype = {})
{
    return Mki::Torch::Sum(self, dim, keepdim, dtype);
}

inline at::Tensor max(const at::Tensor &self) { return Mki::Torch::Max(self); }

inline TensorPair max_dim(const at::Tensor &self, int64_t dim, bool keepdim)
{
    return Mki::Torch::Max(self, dim, keepdim);
}

inline std::tuple<at::Tensor &, at::Tensor &> max_dim_max(const at::Tensor &self, int64_t dim, bool keepdim,
                                                          at::Tensor &out_value, at::Tensor &out_index)
{
    const auto [values, indices] = max_dim(self, dim, keepdim);
    return {Mki::Torch::StoreIn(out_value, values), Mki::Torch::StoreIn(out_index, indices)};
}

inline at::Tensor argmax(const at::Tensor &self, std::optional<int64_t> dim = {}, bool keepdim = false)
{
    return Mki::Torch::Argmax(self, dim, keepdim);
}

inline TensorPair topk(const at::Tensor &x, int64_t k, int64_t dim = -1, bool largest = true, bool /*sorted*/ = true)
{
    return Mki::Torch::TopK(x, k, dim, largest);
}

inline TensorPair sort(const at::Tensor &self, int64_t dim = -1, bool descending = false)
{
    return Mki::Torch::Sort(self, dim, descending);
}

inline TensorPair sort_stable(const at::Tensor &inp, std::optional<bool> /*stable*/, int64_t dim = -1,
                              bool descending = false)
{
    return Mki::Torch::Sort(inp, dim, descending);
}

inline at::Tensor contiguous(const at::Tensor &self, at::MemoryFormat memory_format = at::MemoryFormat::Contiguous)
{
    return Mki::Torch::Contiguous(self, memory_format);
}

inline at::Tensor cat(const at::TensorList &tensors, int64_t dim = 0) { return Mki::Torch::Cat(tensors, dim); }

inline at::Tensor to_copy(const at::Tensor &self, std::optional<at::ScalarType> dtype = {},
                          std::optional<at::Layout> layout = {}, std::optional<at::Device> device = {},
                          std::optional<bool> pin_memory = {}, bool /*non_blocking*/ = false,
                          std::optional<at::MemoryFormat> memory_format = {})
{
    TORCH_CHECK_NOT_IMPLEMENTED(layout.value_or(at::kStrided) == at::kStrided && !pin_memory.value_or(false) &&
                                    device.value_or(self.device()) == self.device(),
                                "a copy stays dense, and on its device");
    return Mki::Torch::ToCopy(self, dtype, memory_format.value_or(at::MemoryFormat::Preserve));
}

inline at::Tensor &copy_(at::Tensor &dst, const at::Tensor &src, bool /*non_blocking*/ = false)
{
    return Mki::Torch::CopyInPlace(dst, src);
}

inline at::Tensor softmax(const at::Tensor &input, int64_t dim, bool half_to_float)
{
    return Mki::Torch::Softmax(half_to_float ? input.to(at::kFloat) : input, dim);
}

/// As ATen's own backward functions, it is not differentiated again.
inline at::Tensor softmax_backward(const at::Tensor &grad_output, const at::Tensor &output, int64_t dim,
                                   at::ScalarType input_dtype)
{
    const at::NoGradGuard withoutGrad;
    return Mki::Torch::SoftmaxBackward(grad_output, output, dim).to(input_dtype);
}

inline at::Tensor rms_norm(const at::Tensor &input, const at::Tensor &weight, double epsilon = 1e-5)
{
    return Mki::Torch::RmsNorm(input, weight, epsilon);
}

inline at::Tensor gemma_rms_norm(const at::Tensor &input, const at::Tensor &weight, double epsilon = 1e-5)
{
    return Mki::Torch::RmsNorm(input, weight, epsilon, 1);
}

inline void fused_add_rms_norm(at::Tensor &input, at::Tensor &residual, const at::Tensor &weight, double epsilon = 1e-5)
{
    Mki::Torch::AddRmsNormInPlace(input, residual, weight, epsilon);
}

inline TensorPair rotary_embedding(const at::Tensor &q, const at::Tensor &k, const at::Tensor &cos,
                                   const at::Tensor &sin, const OptionalTensor &position_ids = {},
                                   bool rotary_interleaved = false)
{
    return Mki::Torch::Rope(q, k, cos, sin, position_ids, rotary_interleaved);
}

inline void rotary_embedding_inplace(at::Tensor &q, at::Tensor &k, const at::Tensor &cos, const at::Tensor &sin,
                                     const OptionalTensor &position_ids = {}, bool rotary_interleaved = false)
{
    const auto [rotated_q, rotated_k] = Mki::Torch::Rope(q, k, cos, sin, position_ids, rotary_interleaved);
    Mki::Torch::CopyInPlace(q, rotated_q);
    Mki::Torch::CopyInPlace(k, rotated_k);
}

/// The scales are for float8 caches.
inline void reshape_and_cache_flash(const at::Tensor &key, const at::Tensor &value, at::Tensor &key_cache,
                                    at::Tensor &value_cache, const at::Tensor &slot_mapping,
                                    const std::string &kv_cache_dtype, const OptionalTensor & /*k_scale*/,
                                    const OptionalTensor & /*v_scale*/)
{
    TORCH_CHECK_NOT_IMPLEMENTED(kv_cache_dtype == "auto", "kv_cache_dtype is ", kv_cache_dtype, ", needs auto");
    Mki::Torch::WriteKvCache(key, value, key_cache, value_cache, slot_mapping);
}

/// The second result is the log-sum-exp, as `[heads, tokens]`.
inline TensorPair flash_attn_varlen_func(
    const at::Tensor &q, const at::Tensor &k, const at::Tensor &v, int64_t /*max_seqlen_q*/,
    const at::Tensor &cu_seqlens_q, int64_t /*max_seqlen_k*/, const OptionalTensor &cu_seqlens_k = {},
    const OptionalTensor &seqused_k = {}, const OptionalTensor &q_v = {}, double dropout_p = 0,
    const std::optional<double> &softmax_scale = {}, bool causal = false,
    std::optional<at::IntArrayRef> window_size = {}, double softcap = 0, const OptionalTensor &alibi_slopes = {},
    bool /*deterministic*/ = false, bool return_attn_probs = false, const OptionalTensor &block_table = {},
    bool /*return_softmax_lse*/ = false, OptionalTensor out = {}, const OptionalTensor & /*scheduler_metadata*/ = {},
    const OptionalTensor &q_descale = {}, const OptionalTensor &k_descale = {}, const OptionalTensor &v_descale = {},
    const OptionalTensor &s_aux = {}, int64_t /*num_splits*/ = 0, int64_t cp_world_size = 1, int64_t /*cp_rank*/ = 0,
    const OptionalTensor & /*cp_tot_seqused_k*/ = {}, int64_t /*fa_version*/ = 2)
{
    TORCH_CHECK_NOT_IMPLEMENTED(
        !q_v && dropout_p == 0 && !alibi_slopes && !return_attn_probs && !q_descale && !k_descale && !v_descale &&
            cp_world_size == 1,
        "q_v, dropout, ALiBi, probabilities, descaling and context parallelism are not supported");
    const OptionalTensor &keys = block_table ? seqused_k : cu_seqlens_k;
    TORCH_CHECK_VALUE(keys && (block_table || !seqused_k), "give seqused_k with block_table, or cu_seqlens_k alone");
    const int64_t left = window_size ? window_size->at(0) : -1;
    const int64_t right = causal ? 0 : window_size ? window_size->at(1) : -1;
    TORCH_CHECK_NOT_IMPLEMENTED(right <= 0, "a window cannot reach past its query");
    const auto [y, lse] =
        Mki::Torch::VarlenAttention(q, k, v, cu_seqlens_q, *keys,
                                    {softmax_scale, right == 0, left < 0 ? 0 : left + 1, softcap, s_aux, block_table});
    return {out ? Mki::Torch::StoreIn(*out, y) : y, lse.t()};
}

} // namespace flag_gems
// NOLINTEND(readability-identifier-naming)
