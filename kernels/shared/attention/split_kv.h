#pragma once

// Split-KV, as in flash-decoding. A row's keys are cut into splits at fixed positions. Each split has an online softmax
// of its own, and the splits are merged in order by log-sum-exp. A result therefore has the same bits whether one
// worker takes all its splits or each goes to another.

#include <cmath>
#include <cstdint>
#include <limits>

#include "mki/utils/host_device.h"

namespace AsdOps::Attention {

inline constexpr int64_t kKeysPerSplit = 512;
/// Unless `batchInvariant` is required, a GPU halves the splits of short sequences, down to this many keys, until there
/// are enough to fill it.
inline constexpr int64_t kMinKeysPerSplit = 64;
inline constexpr int64_t kSplitsThatFillAGpu = 256;

inline constexpr float kMaskedScore = -std::numeric_limits<float>::infinity();
/// The maximum before any score. It is finite, so that a row with nothing but −inf so far never subtracts infinities.
inline constexpr float kNoScore = std::numeric_limits<float>::lowest();
/// A score this far below the maximum weighs nothing. Smaller weights give subnormal products, which are slow.
inline constexpr float kMinLogWeight = -80;
/// The weight of a masked key. One that only underflowed is +0, and a NaN in its value still counts.
inline constexpr float kMaskedWeight = -0.0F;

MKI_HOST_DEVICE inline bool IsMaskedWeight(float weight) { return weight == 0 && std::signbit(weight); }

/// A split's partial result for one row is its maximum and its sum of weights, then the weighted sums of the values.
enum PartialField : uint8_t { PARTIAL_MAX, PARTIAL_WEIGHT, PARTIAL_SUMS };

struct MergeFactors {
    double earlier;
    double later;

    /// This is in float64, so that rounding errors do not grow with the number of splits.
    MKI_HOST_DEVICE double Merge(double total, float sum) const { return total * earlier + sum * later; }
};

/// The softmax state of the splits so far. Their log-sum-exp is `max + log(weight)`.
struct SoftmaxTotal {
    float max;
    double weight;

    MKI_HOST_DEVICE static SoftmaxTotal OfNothing() { return {kNoScore, 0}; }

    /// Merges in a split by log-sum-exp. A split in which the row saw no key changes no bit, and the first in which it
    /// saw any is taken as it is.
    MKI_HOST_DEVICE MergeFactors Add(float splitMax, float splitWeight)
    {
        const float lesser = std::exp(-std::fabs(splitMax - max));
        const bool rises = splitMax > max;
        const MergeFactors factors = {rises ? lesser : 1, rises ? 1 : lesser};
        max = rises ? splitMax : max;
        weight = factors.Merge(weight, splitWeight);
        return factors;
    }

    /// Adds a score that has no value, and returns the factor by which that shrinks the weighted sums.
    MKI_HOST_DEVICE float AddSink(float score)
    {
        const bool hasKeys = weight != 0;
        const auto earlier = static_cast<float>(Add(score, score == kMaskedScore ? 0 : 1).earlier);
        return hasKeys ? earlier : 0;
    }

    MKI_HOST_DEVICE float LogSumExp() const
    {
        return weight == 0 ? kMaskedScore : max + std::log(static_cast<float>(weight));
    }

    /// Returns the factor that turns weighted sums into their mean.
    MKI_HOST_DEVICE float Normaliser() const { return weight == 0 ? 0 : 1 / static_cast<float>(weight); }
};

/// Adding 0 turns −0 into 0. Otherwise the sign of a sum that underflowed would depend on neighbouring keys of no
/// weight.
MKI_HOST_DEVICE inline float WeightedMean(float sum, float normaliser) { return sum * normaliser + 0.0F; }

} // namespace AsdOps::Attention
