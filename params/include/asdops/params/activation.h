#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Applies an activation function to each element of a float tensor.
///
/// | `activationType`, after `ACTIVATION_` | y |
/// |---|---|
/// | `RELU` | max(x, 0) |
/// | `SIGMOID` | 1 / (1 + exp(−x)) |
/// | `SILU` | x · sigmoid(x) |
/// | `GELU` | x · (1 + erf(x / √2)) / 2 |
/// | `GELU_TANH` | x · (1 + tanh(√(2/π) · (x + 0.044715 x³))) / 2 |
/// | `SWIGLU` | `SILU`(gate) · up |
/// | `GEGLU` | `GELU_TANH`(gate) · up |
///
/// - The gated forms, `SWIGLU` and `GEGLU`, take x [..., 2H] and give [..., H]. The first half of the last axis is the
///   gate and the second is up. The other forms work in place.
/// - Results keep their relative accuracy far into the negative tails, and are rounded once.
/// - NaN is passed on. As in PyTorch, `SILU` and both GELUs give NaN for −inf.
struct Activation {
    enum ActivationType : uint8_t {
        ACTIVATION_UNDEFINED,
        ACTIVATION_RELU,
        ACTIVATION_SIGMOID,
        ACTIVATION_SILU,
        ACTIVATION_GELU,
        ACTIVATION_GELU_TANH,
        ACTIVATION_SWIGLU,
        ACTIVATION_GEGLU,
    };

    ActivationType activationType = ACTIVATION_UNDEFINED; ///< The function. It must be set.
};
MKI_ENUM(Activation::ActivationType, ACTIVATION_UNDEFINED, ACTIVATION_RELU, ACTIVATION_SIGMOID, ACTIVATION_SILU,
         ACTIVATION_GELU, ACTIVATION_GELU_TANH, ACTIVATION_SWIGLU, ACTIVATION_GEGLU);
MKI_FIELDS(Activation, activationType);

} // namespace AsdOps::OpParam
