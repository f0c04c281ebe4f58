// Pointwise functions, products, reductions and sorts.
#include <ATen/ops/empty.h>
#include <ATen/ops/result_type.h>

#include "asdops/params/linear.h"
#include "asdops/params/mat_mul.h"
#include "asdops/params/reduce.h"
#include "asdops/params/top_k.h"
#include "bindings/torch/conversions.h"
#include "bindings/torch/operators.h"

namespace Mki::Torch {
namespace {

using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::Reduce;

at::Tensor Number(const at::Scalar &value, at::ScalarType dtype, at::Device device)
{
    at::Tensor number = at::empty({}, at::TensorOptions(device).dtype(dtype));
    return FillScalarInPlace(number, value);
}

at::Tensor Scaled(const at::Tensor &x, const at::Scalar &factor)
{
    TORCH_CHECK_TYPE(x.is_floating_point() || factor.isIntegral(true), "integers need a factor that is an integer");
    return factor.equal(1) ? x : Apply(Elewise::ELEWISE_MUL, x, Number(factor, x.scalar_type(), x.device()));
}

at::Tensor AddIn(at::ScalarType dtype, const at::Tensor &self, const at::Tensor &other, const at::Scalar &alpha)
{
    const at::ScalarType wide = alpha.equal(1) && other.scalar_type() == dtype ? Computable(dtype) : Widened(dtype);
    return As(Apply(Elewise::ELEWISE_ADD, As(self, wide), Scaled(As(other, wide), alpha)), dtype);
}

at::Tensor Reduced(Reduce::ReduceType function, const at::Tensor &self, at::IntArrayRef dims, bool keepDim)
{
    // ATen lets a tensor of rank 0 be reduced along axis 0.
    const Reduce param = {function, self.dim() == 0 ? Dims() : Dims(dims.begin(), dims.end()), keepDim};
    return Run("ReduceOperation", param, {As(self, Computable(self.scalar_type()))})[0];
}

} // namespace

at::Tensor Add(const at::Tensor &self, const at::Tensor &other, const at::Scalar &alpha)
{
    return AddIn(at::result_type(self, other), self, other, alpha);
}

at::Tensor Add(const at::Tensor &self, const at::Scalar &other, const at::Scalar &alpha)
{
    const at::ScalarType dtype = at::result_type(self, other);
    return AddIn(dtype, self, Number(other, Widened(dtype), self.device()), alpha);
}

at::Tensor Div(const at::Tensor &self, const at::Tensor &other)
{
    at::ScalarType dtype = at::result_type(self, other);
    dtype = at::isFloatingType(dtype) ? dtype : at::get_default_dtype_as_scalartype();
    const at::ScalarType wide = self.dtype() == other.dtype() ? dtype : Widened(dtype);
    return As(Apply(Elewise::ELEWISE_DIV, As(self, wide), As(other, wide)), dtype);
}

at::Tensor MatMul(const at::Tensor &a, const at::Tensor &b)
{
    return Run("MatMulOperation", AsdOps::OpParam::MatMul(), {a, b})[0];
}

at::Tensor Addmm(const at::Tensor &self, const at::Tensor &a, const at::Tensor &b, const at::Scalar &beta,
                 const at::Scalar &alpha)
{
    TORCH_CHECK_VALUE(a.dim() == 2 && b.dim() == 2, "the factors need rank 2");
    if (beta.equal(1) && alpha.equal(1)) {
        return Run("MatMulOperation", AsdOps::OpParam::MatMul(), {a, b, self})[0];
    }
    const AsdOps::OpParam::MatMul widely = {.outDtype = TENSOR_DTYPE_FLOAT};
    const at::Tensor product = Scaled(Run("MatMulOperation", widely, {a, b})[0], alpha);
    // With a beta of 0, NaN in self does not count.
    return As(beta.equal(0) ? product : Add(product, self.expand(product.sizes()), beta), a.scalar_type());
}

at::Tensor Linear(const at::Tensor &x, const at::Tensor &weight, const std::optional<at::Tensor> &bias)
{
    return Run("LinearOperation", AsdOps::OpParam::Linear(), {x, weight, bias.value_or(at::Tensor())})[0];
}

at::Tensor Sum(const at::Tensor &self, at::OptionalIntArrayRef dims, bool keepDim, std::optional<at::ScalarType> dtype)
{
    const at::ScalarType result = dtype.value_or(self.is_floating_point() ? self.scalar_type() : at::kLong);
    return As(Reduced(Reduce::REDUCE_SUM, As(self, result), dims.value_or(at::IntArrayRef()), keepDim), result);
}

at::Tensor Max(const at::Tensor &self) { return As(Reduced(Reduce::REDUCE_MAX, self, {}, false), self.scalar_type()); }

TensorPair Max(const at::Tensor &self, int64_t dim, bool keepDim)
{
    return {As(Reduced(Reduce::REDUCE_MAX, self, dim, keepDim), self.scalar_type()), Argmax(self, dim, keepDim)};
}

at::Tensor Argmax(const at::Tensor &self, std::optional<int64_t> dim, bool keepDim)
{
    if (dim && self.dim() != 0) {
        return Reduced(Reduce::REDUCE_ARGMAX, self, *dim, keepDim);
    }
    const at::Tensor index = Reduced(Reduce::REDUCE_ARGMAX, Contiguous(self).view(-1), 0, false);
    return index.view(std::vector<int64_t>(keepDim ? self.dim() : 0, 1));
}

TensorPair TopK(const at::Tensor &self, int64_t k, int64_t dim, bool largest)
{
    const at::Tensor x = As(self.dim() == 0 ? self.view(1) : self, Computable(self.scalar_type()));
    const std::vector<at::Tensor> best = Run("TopKOperation", AsdOps::OpParam::TopK{k, dim, largest}, {x});
    const at::IntArrayRef sizes = self.dim() == 0 && k == 1 ? self.sizes() : best[0].sizes();
    return {As(best[0], self.scalar_type()).view(sizes), best[1].view(sizes)};
}

TensorPair Sort(const at::Tensor &self, int64_t dim, bool descending)
{
    return TopK(self, self.dim() == 0 ? 1 : self.size(dim), dim, descending);
}

} // namespace Mki::Torch
