#include "bindings/torch/operators.h"

#include <ATen/ops/empty_like.h>
#include <torch/csrc/autograd/custom_function.h>

#include "asdops/params/elewise.h"
#include "asdops/params/embedding_backward.h"
#include "asdops/params/fill.h"
#include "asdops/params/gather.h"
#include "asdops/params/reduce.h"
#include "bindings/torch/run.h"

namespace Mki::Torch {
namespace {

namespace OpParam = AsdOps::OpParam;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

bool NeedsGrad(const at::Tensor &tensor)
{
    return tensor.defined() && tensor.requires_grad() && c10::GradMode::is_enabled();
}

void RefuseSparse(bool sparse)
{
    TORCH_CHECK_NOT_IMPLEMENTED(!sparse, "sparse = true is not supported: the gradient of an embedding is dense here");
}

at::Tensor LookUp(const at::Tensor &weight, const at::Tensor &indices)
{
    return Run("GatherOperation", OpParam::Gather(), {weight, indices})[0];
}

Scalar ToScalar(const at::Scalar &value)
{
    return value.isIntegral(true) ? Scalar(value.toLong()) : Scalar(value.toDouble());
}

// The value is `element` if there is one, and otherwise `number`. It returns the tensor that it filled.
at::Tensor WriteFill(const at::Tensor &self, const std::optional<at::Tensor> &element, const at::Scalar &number,
                     bool isInPlace)
{
    OpParam::Fill fill = {ToScalar(number), {self.sizes().begin(), self.sizes().end()}, DtypeOf(self.scalar_type())};
    at::Tensor source = element.value_or(at::Tensor());
    if (element && (source.dtype() != self.dtype() || source.is_alias_of(self))) {
        source = Run("ElewiseOperation", OpParam::Elewise{OpParam::Elewise::ELEWISE_CAST, fill.dtype}, {source})[0];
    }
    if (element && source.is_cpu() && !self.is_cpu()) {
        fill.value = ToScalar(std::exchange(source, {}).item());
    }

    at::Tensor filled = isInPlace ? self : at::empty_like(self);
    // ATen fills an expanded tensor. Our outputs may not overlap themselves, so each repeated element is written once.
    for (size_t axis = 0; axis < fill.dims.size(); ++axis) {
        if (filled.strides()[axis] == 0 && fill.dims[axis] > 1) {
            fill.dims[axis] = 1;
        }
    }
    const at::IntArrayRef sizes(fill.dims.data(), fill.dims.size());
    const at::Tensor distinct = sizes == filled.sizes() ? filled : filled.as_strided(sizes, filled.strides());
    RunInto("FillOperation", fill, {source}, {distinct});
    return filled;
}

// NOLINTBEGIN(readability-identifier-naming, performance-unnecessary-value-param): autograd fixes these signatures
struct EmbeddingFunction : torch::autograd::Function<EmbeddingFunction> {
    static at::Tensor forward(AutogradContext *context, const at::Tensor &weight, const at::Tensor &indices,
                              int64_t paddingIdx, bool scaleGradByFreq)
    {
        context->save_for_backward({indices});
        context->saved_data["numWeights"] = weight.size(0);
        context->saved_data["paddingIdx"] = paddingIdx;
        context->saved_data["scaleGradByFreq"] = scaleGradByFreq;
        return LookUp(weight, indices);
    }

    static variable_list backward(AutogradContext *context, variable_list grads)
    {
        auto &saved = context->saved_data;
        return {EmbeddingBackward(grads[0], context->get_saved_variables()[0], saved["numWeights"].toInt(),
                                  saved["paddingIdx"].toInt(), saved["scaleGradByFreq"].toBool()),
                {},
                {},
                {}};
    }
};

// Without it, a gradient would flow on through values that the fill has replaced.
struct FillFunction : torch::autograd::Function<FillFunction> {
    static at::Tensor forward(AutogradContext *context, const at::Tensor &self,
                              const std::optional<at::Tensor> &element, const at::Scalar &number, bool isInPlace)
    {
        if (isInPlace) {
            context->mark_dirty({self});
        }
        if (element && element->requires_grad()) {
            context->saved_data["elementDevice"] = element->device();
        }
        return WriteFill(self, element, number, isInPlace);
    }

    static variable_list backward(AutogradContext *context, variable_list grads)
    {
        variable_list results = {FillScalar(grads[0].detach(), 0), {}, {}, {}};
        if (const auto device = context->saved_data.find("elementDevice"); device != context->saved_data.end()) {
            const OpParam::Reduce sum = {OpParam::Reduce::REDUCE_SUM};
            results[1] = Run("ReduceOperation", sum, {grads[0]})[0].to(device->second.toDevice());
        }
        return results;
    }
};
// NOLINTEND(readability-identifier-naming, performance-unnecessary-value-param)

at::Tensor Fill(const at::Tensor &self, const std::optional<at::Tensor> &element, const at::Scalar &number,
                bool isInPlace)
{
    TORCH_CHECK_VALUE(self.defined() && self.layout() == at::kStrided, "self needs to be a dense tensor");
    TORCH_CHECK_VALUE(!element || (element->defined() && element->dim() == 0), "value needs to be a tensor of rank 0");
    if (NeedsGrad(self) || (element && NeedsGrad(*element))) {
        // Autograd would refuse these too, but only after the values are lost.
        const bool isLeaf = (self.is_view() ? self._base() : self).is_leaf();
        TORCH_CHECK_VALUE(!(isInPlace && isLeaf && self.requires_grad()),
                          "self is a leaf that requires grad, or a view of one, and cannot be filled in place");
        return FillFunction::apply(self, element, number, isInPlace);
    }
    return WriteFill(self, element, number, isInPlace);
}

} // namespace

at::Tensor Embedding(const at::Tensor &weight, const at::Tensor &indices, int64_t paddingIdx, bool scaleGradByFreq,
                     bool sparse)
{
    RefuseSparse(sparse);
    TORCH_CHECK_VALUE(weight.defined() && weight.dim() == 2, "weight needs to be a tensor of rank 2");
    return NeedsGrad(weight) ? EmbeddingFunction::apply(weight, indices, paddingIdx, scaleGradByFreq)
                             : LookUp(weight, indices);
}

at::Tensor EmbeddingBackward(const at::Tensor &grad, const at::Tensor &indices, int64_t numWeights, int64_t paddingIdx,
                             bool scaleGradByFreq, bool sparse)
{
    RefuseSparse(sparse);
    // ATen only compares indices with it, so any number that is no row means none.
    const bool isRow = paddingIdx >= 0 && paddingIdx < numWeights;
    const OpParam::EmbeddingBackward param = {numWeights, isRow ? std::optional(paddingIdx) : std::nullopt,
                                              scaleGradByFreq};
    return Run("EmbeddingBackwardOperation", param, {grad, indices})[0];
}

at::Tensor FillScalar(const at::Tensor &self, const at::Scalar &value) { return Fill(self, {}, value, false); }

at::Tensor FillTensor(const at::Tensor &self, const at::Tensor &value) { return Fill(self, value, 0, false); }

at::Tensor &FillScalarInPlace(at::Tensor &self, const at::Scalar &value)
{
    Fill(self, {}, value, true);
    return self;
}

at::Tensor &FillTensorInPlace(at::Tensor &self, const at::Tensor &value)
{
    Fill(self, value, 0, true);
    return self;
}

} // namespace Mki::Torch
