#pragma once

// Functions with the signatures and conventions of ATen's, on our kernels. `run.h` says where they run.
// Only those that say so have a backward. The others refuse a tensor that requires grad, while grad mode is on.

#include <ATen/core/Tensor.h>
#include <optional>
#include <tuple>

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

using TensorPair = std::tuple<at::Tensor, at::Tensor>;

// As their namesakes in ATen, with its broadcasting and type promotion. Results are row-major.

at::Tensor Add(const at::Tensor &self, const at::Tensor &other, const at::Scalar &alpha = 1);
at::Tensor Add(const at::Tensor &self, const at::Scalar &other, const at::Scalar &alpha = 1);
/// True division.
at::Tensor Div(const at::Tensor &self, const at::Tensor &other);

/// As `at::matmul`, for operands of rank 2 or more.
at::Tensor MatMul(const at::Tensor &a, const at::Tensor &b);
at::Tensor Addmm(const at::Tensor &self, const at::Tensor &a, const at::Tensor &b, const at::Scalar &beta = 1,
                 const at::Scalar &alpha = 1);
/// The weight may be packed.
at::Tensor Linear(const at::Tensor &x, const at::Tensor &weight, const std::optional<at::Tensor> &bias = {});

/// No `dims` means all.
at::Tensor Sum(const at::Tensor &self, at::OptionalIntArrayRef dims = std::nullopt, bool keepDim = false,
               std::optional<at::ScalarType> dtype = {});
at::Tensor Max(const at::Tensor &self);
TensorPair Max(const at::Tensor &self, int64_t dim, bool keepDim = false);
at::Tensor Argmax(const at::Tensor &self, std::optional<int64_t> dim = {}, bool keepDim = false);
/// These two are sorted and stable.
TensorPair TopK(const at::Tensor &self, int64_t k, int64_t dim = -1, bool largest = true);
TensorPair Sort(const at::Tensor &self, int64_t dim = -1, bool descending = false);

at::Tensor Zeros(at::IntArrayRef sizes, const at::TensorOptions &options = {});
at::Tensor Cat(at::TensorList tensors, int64_t dim = 0);
at::Tensor Contiguous(const at::Tensor &self, at::MemoryFormat format = at::MemoryFormat::Contiguous);
/// A new tensor on the same device. A float that an integer dtype cannot hold saturates.
at::Tensor ToCopy(const at::Tensor &self, std::optional<at::ScalarType> dtype = {},
                  at::MemoryFormat format = at::MemoryFormat::Preserve);
/// As `at::copy_`, within one device.
at::Tensor &CopyInPlace(at::Tensor &self, const at::Tensor &source);
/// Stores a result as an `out=` argument would: `out` is resized, and its dtype must be able to hold the result's.
at::Tensor &StoreIn(at::Tensor &out, const at::Tensor &result);

// The layers of a model.

/// Its backward is `SoftmaxBackward`.
at::Tensor Softmax(const at::Tensor &self, int64_t dim);
at::Tensor SoftmaxBackward(const at::Tensor &grad, const at::Tensor &output, int64_t dim);

/// They normalise the last axes of x, as many as the weight has. `weightOffset` is added to the weight.
at::Tensor RmsNorm(const at::Tensor &x, const at::Tensor &weight, double epsilon = 1e-5, double weightOffset = 0);
at::Tensor LayerNorm(const at::Tensor &x, const at::Tensor &weight, const std::optional<at::Tensor> &bias = {},
                     double epsilon = 1e-5);
/// `residual` becomes x + residual, and x becomes the norm of that.
void AddRmsNormInPlace(at::Tensor &x, at::Tensor &residual, const at::Tensor &weight, double epsilon = 1e-5);

/// q and k are `[tokens, heads, size]`, or have a batch axis first. `cos` and `sin` have a row for each position, and a
/// column for each pair. Without `positions`, each sequence starts at 0.
TensorPair Rope(const at::Tensor &q, const at::Tensor &k, const at::Tensor &cos, const at::Tensor &sin,
                const std::optional<at::Tensor> &positions = {}, bool isInterleaved = false);

/// As KvCacheWrite, into the caches.
void WriteKvCache(const at::Tensor &k, const at::Tensor &v, at::Tensor &kCache, at::Tensor &vCache,
                  const at::Tensor &slots);

struct VarlenOptions {
    std::optional<double> scale = {};
    bool causal = false;
    int64_t window = 0; ///< The most keys that a query sees. It needs `causal` and a page table.
    double softcap = 0;
    std::optional<at::Tensor> sinks = {};
    /// With it, k and v are paged caches.
    std::optional<at::Tensor> pageTable = {};
};
/// Attention over sequences that lie one after another, as PagedAttention or RaggedAttention. `keys` has each
/// sequence's length with a page table, and otherwise where each starts. It gives y and the log-sum-exp `[T, H]`.
TensorPair VarlenAttention(const at::Tensor &q, const at::Tensor &k, const at::Tensor &v, const at::Tensor &queryStarts,
                           const at::Tensor &keys, const VarlenOptions &options = {});

} // namespace Mki::Torch
