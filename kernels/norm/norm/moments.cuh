#pragma once

// The mean and the variance of a row on a GPU. A `Row` has `Length`, `Any`, `Max` and `Sums`, as in rows.cuh.

#include <cfloat>

#include "kernels/norm/norm/norm_kernels.h"
#include "kernels/shared/rows/cuda/rows.cuh"

namespace AsdOps::NormOp {

// The moments of x · factor − shift. For RMS_NORM the mean counts as 0.
struct Moments {
    float mean;
    float meanSquare;

    __device__ float Variance() const { return fmaf(-mean, mean, meanSquare); }
    __device__ bool IsOffCentre() const { return mean * mean > Variance() * kMaxOffCentre; }

    __device__ bool IsExtreme(bool isLayer, float epsilon) const
    {
        const float size = meanSquare + (isLayer ? 0 : epsilon);
        return size < kMinMeanSquare || size > kMaxMeanSquare;
    }
};

// A row is normalised as x · factor − shift, with epsilon scaled to match. An ordinary row has 1 and 0.
struct Rescaling {
    float factor;
    float shift;
    float epsilon;
};

template <class Row> __device__ Moments Measure(Row &row, bool isLayer, float factor, float shift)
{
    const auto [sum, squares] = row.Sums([=](float x, RowTotals &totals) {
        const float value = fmaf(x, factor, -shift);
        totals = {totals.first + value, fmaf(value, value, totals.second)};
    });
    const float share = 1 / static_cast<float>(row.Length());
    return {isLayer ? sum * share : 0, squares * share};
}

template <class Row> __device__ float FactorFor(Row &row, float epsilon)
{
    const float size = fmaxf(row.Max([](float x) { return fabsf(x); }), sqrtf(epsilon));
    const float powerOfTwo = __uint_as_float(__float_as_uint(size) & __float_as_uint(INFINITY));
    return fminf(fmaxf(kScaledSize / powerOfTwo, kMinFactor), kMaxFactor);
}

// Rescales and shifts the row, so that its squares neither overflow nor cancel, and returns its new moments.
template <class Row> __device__ Moments RescueRow(Row &row, bool isLayer, Moments moments, Rescaling &rescaling)
{
    auto &[factor, shift, epsilon] = rescaling;
    if (const bool isExtreme = moments.IsExtreme(isLayer, epsilon); row.Any(isExtreme)) {
        const float fitting = FactorFor(row, epsilon);
        factor = isExtreme ? fitting : factor;
        // Epsilon must not underflow to 0, or a constant row would give 0 / 0.
        epsilon = fmaxf(epsilon * factor * factor, fminf(epsilon, FLT_MIN));
        moments = Measure(row, isLayer, factor, shift);
    }
#pragma unroll 1
    for (int shifts = 0; isLayer && shifts < kMaxShifts && row.Any(moments.IsOffCentre()); ++shifts) {
        shift += moments.IsOffCentre() ? moments.mean : 0;
        moments = Measure(row, isLayer, factor, shift);
    }
    return moments;
}

/// y = (x − mean) / √(variance + epsilon) · weight + bias
struct Normaliser {
    Rescaling rescaling;
    float mean;
    float scale;

    template <class Row> __device__ static Normaliser Of(Row &row, const OpParam::Norm &param)
    {
        const bool isLayer = param.normType == OpParam::Norm::LAYER_NORM;
        Rescaling rescaling = {1, 0, param.epsilon};
        Moments moments = Measure(row, isLayer, rescaling.factor, rescaling.shift);
        if (row.Any(moments.IsExtreme(isLayer, rescaling.epsilon) || (isLayer && moments.IsOffCentre()))) {
            moments = RescueRow(row, isLayer, moments, rescaling);
        }
        return {rescaling, moments.mean, 1 / sqrtf(moments.Variance() + rescaling.epsilon)};
    }

    __device__ float operator()(float x, float weight, float bias) const
    {
        return fmaf(fmaf(x, rescaling.factor, -rescaling.shift) - mean, weight * scale, bias);
    }
};

} // namespace AsdOps::NormOp
