#pragma once

// Activation functions of one element. Their vector forms are in cpu/activations-inl.h. Most have the form x ·
// share(x), where the share is a sigmoid or the normal CDF. Below `kTail` the share underflows or loses digits in
// float, so it is computed in double.

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/common/functions.h"

namespace AsdOps::Fn {

struct LogisticShare {
    static constexpr int kCost = 6;
    static constexpr float kTail = -80;

    template <class T> MKI_HOST_DEVICE static T Of(T x) { return 1 / (1 + std::exp(-x)); }
};

/// (1 + erf(x / √2)) / 2, in a form that does not cancel.
struct NormalShare {
    static constexpr int kCost = 9;
    static constexpr float kTail = -6;

    template <class T> MKI_HOST_DEVICE static T Of(T x) { return std::erfc(x * T(-std::numbers::sqrt2 / 2)) / 2; }
};

/// (1 + tanh(u)) / 2 with u = `kLinear` · x + `kCubic` · x³, in a form that does not cancel.
struct TanhShare {
    static constexpr int kCost = 8;
    static constexpr float kTail = -6;
    static constexpr double kLinear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    static constexpr double kCubic = 0.044715 * kLinear;

    template <class T> MKI_HOST_DEVICE static T Of(T x)
    {
        return LogisticShare::Of(x * std::fma(x * x, T(2 * kCubic), T(2 * kLinear)));
    }
};

struct Relu : Function<1> {
    MKI_HOST_DEVICE static float Apply(float x) { return x < 0 ? 0 : x; }
};

struct Relu2 : Function<1> {
    MKI_HOST_DEVICE static float Apply(float x) { return x < 0 ? 0 : x * x; }
};

struct Softplus : Function<1, 8> {
    MKI_HOST_DEVICE static float Apply(float x) { return Relu::Apply(x) + std::log1p(std::exp(-std::fabs(x))); }
};

struct Sigmoid : Function<1, LogisticShare::kCost> {
    MKI_HOST_DEVICE static float Apply(float x)
    {
        return x < LogisticShare::kTail ? std::exp(x) : LogisticShare::Of(x);
    }
};

template <class Share> struct Gated : Function<2, Share::kCost> {
    MKI_HOST_DEVICE static float Apply(float gate, float up)
    {
        const float product = gate * up;
        if (gate >= Share::kTail && std::fabs(product) <= std::numeric_limits<float>::max()) {
            return product * Share::Of(gate);
        }
        return static_cast<float>(gate * Share::Of(double{gate}) * up);
    }
};

template <class Share> struct SelfGated : Function<1, Share::kCost> {
    MKI_HOST_DEVICE static float Apply(float x) { return Gated<Share>::Apply(x, 1); }
};

using Silu = SelfGated<LogisticShare>;
using Gelu = SelfGated<NormalShare>;
using GeluTanh = SelfGated<TanhShare>;
using SwiGlu = Gated<LogisticShare>;
using GeGlu = Gated<TanhShare>;
using GeGluErf = Gated<NormalShare>;

/// x · `value` · sigmoid(`slope` · x), for the few elements whose factors leave the range of float.
struct TimesSigmoidInFloat64 {
    MKI_HOST_DEVICE static float Apply(float x, float value, float slope)
    {
        return static_cast<float>(double{x} * value * LogisticShare::Of(double{slope} * x));
    }
};

/// SwiGLU with the settings of gpt-oss. It is the one function that has members.
struct ClampedSwiGlu : Function<2, LogisticShare::kCost> {
    float alpha;
    float limit;
    float upOffset;

    MKI_HOST_DEVICE float Apply(float gate, float up) const
    {
        constexpr float kModerate = -20; // down to here, rounding the sigmoid's argument does no harm
        gate = gate > limit ? limit : gate;
        up = (up > limit ? limit : up < -limit ? -limit : up) + upOffset;
        if (alpha * gate >= kModerate && std::fabs(gate * up) <= std::numeric_limits<float>::max()) {
            return gate * up * LogisticShare::Of(alpha * gate);
        }
        return TimesSigmoidInFloat64::Apply(gate, up, alpha);
    }
};

} // namespace AsdOps::Fn
