#pragma once

#include <cstdint>
#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x, up? → y`. Applies an activation function to each element of a float tensor.
///
/// | `activationType`, after `ACTIVATION_` | y |
/// |---|---|
/// | `RELU` | max(x, 0) |
/// | `SIGMOID` | 1 / (1 + exp(−x)) |
/// | `SILU` | x · sigmoid(x) |
/// | `GELU` | x · (1 + erf(x / √2)) / 2 |
/// | `GELU_TANH` | x · (1 + tanh(√(2/π) · (x + 0.044715 x³))) / 2 |
/// | `SOFTPLUS` | log(1 + exp(x)), without overflow |
/// | `RELU2` | max(x, 0)² |
/// | `SWIGLU` | `SILU`(gate) · up |
/// | `GEGLU` | `GELU_TANH`(gate) · up |
/// | `GEGLU_ERF` | `GELU`(gate) · up |
///
/// - The last three are gated. With `up`, which has the dims and dtype of x, x is the gate. Without it they take
///   x [..., 2H] and give [..., H]: the first half of the last axis is the gate, and the second is up.
/// - In full, `SWIGLU` is g · sigmoid(`alpha` · g) · (clamp(up, ±`limit`) + `upOffset`), with g = min(gate, `limit`).
///   gpt-oss has 1.702, 7 and 1. No other function takes these three.
/// - y may be the same view as an input that has its dims.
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
        ACTIVATION_SOFTPLUS,
        ACTIVATION_RELU2,
        ACTIVATION_GEGLU_ERF,
    };

    ActivationType activationType = ACTIVATION_UNDEFINED; ///< The function. It must be set.
    float alpha = 1;                                      ///< The slope of the sigmoid in `SWIGLU`. It is finite.
    std::optional<float> limit = {}; ///< The largest gate and magnitude of up in `SWIGLU`: 0 or more.
    float upOffset = 0;              ///< Is added to up in `SWIGLU`. It is finite.
};
MKI_ENUM(Activation::ActivationType, ACTIVATION_UNDEFINED, ACTIVATION_RELU, ACTIVATION_SIGMOID, ACTIVATION_SILU,
         ACTIVATION_GELU, ACTIVATION_GELU_TANH, ACTIVATION_SWIGLU, ACTIVATION_GEGLU, ACTIVATION_SOFTPLUS,
         ACTIVATION_RELU2, ACTIVATION_GEGLU_ERF);
MKI_FIELDS(Activation, activationType, alpha, limit, upOffset);

} // namespace AsdOps::OpParam
