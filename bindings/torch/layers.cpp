#include <ATen/ops/arange.h>
#include <torch/csrc/autograd/custom_function.h>

#include "asdops/params/kv_cache_write.h"
#include "asdops/params/norm.h"
#include "asdops/params/paged_attention.h"
#include "asdops/params/ragged_attention.h"
#include "asdops/params/rope.h"
#include "asdops/params/softmax.h"
#include "bindings/torch/conversions.h"
#include "bindings/torch/operators.h"

namespace Mki::Torch {
namespace {

using AsdOps::OpParam::Norm;

Norm NormOver(const at::Tensor &weight, Norm::NormType type, double epsilon, double weightOffset = 0)
{
    TORCH_CHECK_VALUE(weight.defined() && weight.dim() != 0, "the weight needs at least one axis");
    return {type, static_cast<float>(epsilon), -weight.dim(), static_cast<float>(weightOffset)};
}

// NOLINTBEGIN(readability-identifier-naming, performance-unnecessary-value-param): autograd fixes these signatures
struct SoftmaxFunction : torch::autograd::Function<SoftmaxFunction> {
    static at::Tensor forward(torch::autograd::AutogradContext *context, const at::Tensor &self, int64_t dim)
    {
        at::Tensor output = Softmax(self, dim); // grad mode is off here
        context->save_for_backward({output});
        context->saved_data["dim"] = dim;
        return output;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext *context,
                                                   torch::autograd::variable_list grads)
    {
        return {SoftmaxBackward(grads[0], context->get_saved_variables()[0], context->saved_data["dim"].toInt()), {}};
    }
};
// NOLINTEND(readability-identifier-naming, performance-unnecessary-value-param)

} // namespace

at::Tensor Softmax(const at::Tensor &self, int64_t dim)
{
    return self.requires_grad() && c10::GradMode::is_enabled()
               ? SoftmaxFunction::apply(self, dim)
               : Run("SoftmaxOperation", AsdOps::OpParam::Softmax{dim}, {self})[0];
}

at::Tensor SoftmaxBackward(const at::Tensor &grad, const at::Tensor &output, int64_t dim)
{
    using enum AsdOps::OpParam::Elewise::ElewiseType;
    const at::Tensor y = As(output, Widened(output.scalar_type()));
    const at::Tensor dy = As(grad, y.scalar_type());
    const at::Tensor mean = Sum(Apply(ELEWISE_MUL, y, dy), dim, true);
    return As(Apply(ELEWISE_MUL, y, Apply(ELEWISE_SUB, dy, mean)), output.scalar_type());
}

at::Tensor RmsNorm(const at::Tensor &x, const at::Tensor &weight, double epsilon, double weightOffset)
{
    return Run("NormOperation", NormOver(weight, Norm::RMS_NORM, epsilon, weightOffset), {x, weight})[0];
}

at::Tensor LayerNorm(const at::Tensor &x, const at::Tensor &weight, const std::optional<at::Tensor> &bias,
                     double epsilon)
{
    return Run("NormOperation", NormOver(weight, Norm::LAYER_NORM, epsilon),
               {x, weight, bias.value_or(at::Tensor())})[0];
}

void AddRmsNormInPlace(at::Tensor &x, at::Tensor &residual, const at::Tensor &weight, double epsilon)
{
    RunInto("NormOperation", NormOver(weight, Norm::RMS_NORM, epsilon), {x, weight, {}, residual}, {x, residual});
}

TensorPair Rope(const at::Tensor &q, const at::Tensor &k, const at::Tensor &cos, const at::Tensor &sin,
                const std::optional<at::Tensor> &positions, bool isInterleaved)
{
    using Param = AsdOps::OpParam::Rope;
    TORCH_CHECK_VALUE(q.dim() >= 3 && k.dim() == q.dim(), "q and k need axes for tokens, heads and their elements");
    const at::IntArrayRef tokens = q.sizes().slice(0, q.dim() - 2);
    TORCH_CHECK_VALUE(tokens == k.sizes().slice(0, q.dim() - 2), "q and k need the same tokens");
    const at::Tensor rows = positions ? *positions : at::arange(tokens.back(), q.options().dtype(at::kLong));
    const std::vector<at::Tensor> rotated = Run(
        "RopeOperation", Param{isInterleaved ? Param::ROPE_NEIGHBOURS : Param::ROPE_HALVES},
        {q.flatten(0, -3), k.flatten(0, -3), As(cos, at::kFloat), As(sin, at::kFloat), rows.expand(tokens).flatten()});
    return {rotated[0].view(q.sizes()), rotated[1].view(k.sizes())};
}

void WriteKvCache(const at::Tensor &k, const at::Tensor &v, at::Tensor &kCache, at::Tensor &vCache,
                  const at::Tensor &slots)
{
    RunInto("KvCacheWriteOperation", AsdOps::OpParam::KvCacheWrite(), {k, v, kCache, vCache, slots}, {kCache, vCache});
}

TensorPair VarlenAttention(const at::Tensor &q, const at::Tensor &k, const at::Tensor &v, const at::Tensor &queryStarts,
                           const at::Tensor &keys, const VarlenOptions &options)
{
    TORCH_CHECK_NOT_IMPLEMENTED(options.window == 0 || (options.causal && options.pageTable),
                                "a window needs causal attention over a paged cache");
    const std::optional<float> scale(options.scale);
    const auto softcap = static_cast<float>(options.softcap);
    const at::Tensor sinks = options.sinks.value_or(at::Tensor());
    const std::vector<at::Tensor> outputs =
        options.pageTable
            ? Run("PagedAttentionOperation",
                  AsdOps::OpParam::PagedAttention{scale, options.causal, options.window, softcap, true},
                  {q, k, v, *options.pageTable, queryStarts, keys, sinks})
            : Run("RaggedAttentionOperation", AsdOps::OpParam::RaggedAttention{scale, options.causal, softcap, true},
                  {q, k, v, queryStarts, keys, sinks});
    return {outputs[0], outputs[1]};
}

} // namespace Mki::Torch
