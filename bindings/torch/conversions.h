#pragma once

// The casts by which ATen's type promotion reaches operations that promote nothing.

#include "asdops/params/elewise.h"
#include "bindings/torch/run.h"

namespace Mki::Torch {

inline at::Tensor As(const at::Tensor &tensor, at::ScalarType dtype)
{
    const AsdOps::OpParam::Elewise cast = {AsdOps::OpParam::Elewise::ELEWISE_CAST, DtypeOf(dtype)};
    return tensor.scalar_type() == dtype ? tensor : Run("ElewiseOperation", cast, {tensor})[0];
}

/// The narrowest dtype that has arithmetic and comparisons, and holds all values of that one.
inline at::ScalarType Computable(at::ScalarType dtype)
{
    return at::isIntegralType(dtype, true) && dtype != at::kLong ? at::kInt : dtype;
}

/// That in which several steps are done before the result is rounded once.
inline at::ScalarType Widened(at::ScalarType dtype)
{
    return at::isReducedFloatingType(dtype) ? at::kFloat : Computable(dtype);
}

inline at::Tensor Apply(AsdOps::OpParam::Elewise::ElewiseType function, const at::Tensor &a, const at::Tensor &b)
{
    return Run("ElewiseOperation", AsdOps::OpParam::Elewise{function}, {a, b})[0];
}

} // namespace Mki::Torch
