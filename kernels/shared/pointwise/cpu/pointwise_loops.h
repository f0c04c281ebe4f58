#pragma once

// The vector loops of the pointwise functions, for the best instruction set. Operations and fused chains share them.

#include "asdops/params/activation.h"
#include "asdops/params/elewise.h"
#include "kernels/shared/pointwise/cpu/pointwise_driver.h"

namespace AsdOps::Pointwise {

/// Returns the loop of a function of `ForEachElewiseFunction`, on inputs of that dtype.
BlockFunction ElewiseLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType dtype);
/// Returns the loop of a function with two inputs, one of which is a float32 scalar.
BlockFunction ElewiseScalarLoop(OpParam::Elewise::ElewiseType type, Mki::TensorDType a, Mki::TensorDType b);
BlockFunction CastLoop(Mki::TensorDType from, Mki::TensorDType to);
BlockFunction ActivationLoop(OpParam::Activation::ActivationType type, Mki::TensorDType dtype);
BlockFunction ClampedSwiGluLoop(Mki::TensorDType dtype);

} // namespace AsdOps::Pointwise
