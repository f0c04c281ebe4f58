#pragma once

// Split-KV. A row's keys are cut into spans at fixed positions. Each span has an online softmax of its own, and the
// spans are merged in order. So a result has the same bits whether one worker takes all its spans or each has another.

#include <cmath>
#include <cstdint>
#include <limits>

#include "mki/utils/host_device.h"

namespace AsdOps::Attention {

inline constexpr int64_t kSpanKeys = 512;
/// Without that promise, a GPU halves the spans of short sequences down to this, until there are enough to fill it.
inline constexpr int64_t kMinSpanKeys = 64;
inline constexpr int64_t kSpansThatFillAGpu = 256;

inline constexpr float kMaskedScore = -std::numeric_limits<float>::infinity();
/// The maximum before any score. It is finite, so that a row with nothing but −inf so far never subtracts infinities.
inline constexpr float kNoScore = std::numeric_limits<float>::lowest();
/// A score this far below the maximum weighs nothing. Smaller weights give subnormal products, which are slow.
inline constexpr float kLeastLogWeight = -80;
/// The weight of a masked key. One that only underflowed is +0, and a NaN in its value still counts.
inline constexpr float kMaskedWeight = -0.0F;

MKI_HOST_DEVICE inline bool IsMaskedWeight(float weight) { return weight == 0 && std::signbit(weight); }

/// What a worker leaves of one row's span: these two floats, then the weighted sums of the values.
enum PartialField : uint8_t { PARTIAL_MAX, PARTIAL_WEIGHT, PARTIAL_SUMS };

struct MergeFactors {
    double earlier;
    double later;

    /// In float64, so that rounding errors do not grow with the number of spans.
    MKI_HOST_DEVICE double Merge(double total, float sum) const { return total * earlier + sum * later; }
};

/// The softmax of the spans so far.
struct SoftmaxTotal {
    float max;
    double weight;

    MKI_HOST_DEVICE static SoftmaxTotal OfNothing() { return {kNoScore, 0}; }

    /// A span in which the row saw no key changes no bit, and the first in which it saw any is taken as it is.
    MKI_HOST_DEVICE MergeFactors Add(float spanMax, float spanWeight)
    {
        const float lesser = std::exp(-std::fabs(spanMax - max));
        const bool rises = spanMax > max;
        const MergeFactors factors = {rises ? lesser : 1, rises ? 1 : lesser};
        max = rises ? spanMax : max;
        weight = factors.Merge(weight, spanWeight);
        return factors;
    }

    /// What turns weighted sums into their mean.
    MKI_HOST_DEVICE float Normaliser() const { return weight == 0 ? 0 : 1 / static_cast<float>(weight); }
};

/// Adding 0 turns −0 into 0: a sum that underflowed has the sign that the weightless keys beside it leave.
MKI_HOST_DEVICE inline float WeightedMean(float sum, float normaliser) { return sum * normaliser + 0.0F; }

} // namespace AsdOps::Attention
