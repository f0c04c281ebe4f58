#include <ATen/native/TypeProperties.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include "asdops/params/concat.h"
#include "asdops/params/copy.h"
#include "bindings/torch/conversions.h"
#include "bindings/torch/operators.h"

namespace Mki::Torch {

at::Tensor Zeros(at::IntArrayRef sizes, const at::TensorOptions &options)
{
    at::Tensor zeros = at::empty(sizes, options);
    return FillScalarInPlace(zeros, 0);
}

at::Tensor Cat(at::TensorList tensors, int64_t dim)
{
    TORCH_CHECK_VALUE(!tensors.empty(), "there are no tensors to join");
    const at::ScalarType dtype = at::native::result_type(tensors);
    std::vector<at::Tensor> parts;
    for (const at::Tensor &tensor : tensors) {
        if (tensor.dim() != 1 || tensor.numel() != 0) { // ATen lets these pass beside any shape
            parts.push_back(As(tensor, dtype));
        }
    }
    return parts.empty() ? Zeros(0, tensors[0].options().dtype(dtype))
                         : Run("ConcatOperation", AsdOps::OpParam::Concat{dim}, parts)[0];
}

at::Tensor Contiguous(const at::Tensor &self, at::MemoryFormat format)
{
    return self.is_contiguous(format) ? self : ToCopy(self, {}, format);
}

at::Tensor ToCopy(const at::Tensor &self, std::optional<at::ScalarType> dtype, at::MemoryFormat format)
{
    at::Tensor copy = at::empty_like(self, self.options().dtype(dtype.value_or(self.scalar_type())), format);
    return CopyInPlace(copy, self);
}

at::Tensor &CopyInPlace(at::Tensor &self, const at::Tensor &source)
{
    using AsdOps::OpParam::Elewise;
    if (self.is_same(source)) {
        return self;
    }
    if (source.dtype() == self.dtype()) {
        RunInto("CopyOperation", AsdOps::OpParam::Copy(), {source.expand(self.sizes())}, {self});
    } else {
        RunInto("ElewiseOperation", Elewise{Elewise::ELEWISE_CAST, DtypeOf(self.scalar_type())},
                {source.expand(self.sizes())}, {self});
    }
    return self;
}

at::Tensor &StoreIn(at::Tensor &out, const at::Tensor &result)
{
    TORCH_CHECK_TYPE(at::canCast(result.scalar_type(), out.scalar_type()), "the result is ", result.scalar_type(),
                     ", which cannot be stored as ", out.scalar_type());
    out.resize_(result.sizes());
    return CopyInPlace(out, result);
}

} // namespace Mki::Torch
