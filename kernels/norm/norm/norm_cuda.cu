#include <cfloat>

#include "kernels/norm/norm/norm_kernels.h"
#include "kernels/shared/rows/cuda/rows.cuh"

namespace AsdOps::NormOp {
namespace {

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

template <class T, bool Held> __device__ auto LoadOr(const RowPlace<T, Held> &place, RowOperand operand, float absent)
{
    using Elements = typename RowPlace<T, Held>::Elements;
    const Elements elements = place.Has(operand) ? place.Load(operand) : Elements::Repeating(Narrow<T>(absent));
    return [elements](int i) { return Widen<T>(elements.values[i]); };
}

struct Norm {
    using Param = OpParam::Norm;

    template <class Row> __device__ static void Run(Row &row, const Param &param)
    {
        const bool isLayer = param.normType == Param::LAYER_NORM;
        Rescaling rescaling = {1, 0, param.epsilon};
        Moments moments = Measure(row, isLayer, rescaling.factor, rescaling.shift);
        if (row.Any(moments.IsExtreme(isLayer, rescaling.epsilon) || (isLayer && moments.IsOffCentre()))) {
            moments = RescueRow(row, isLayer, moments, rescaling);
        }

        // y = (x − mean) / √(variance + epsilon) · (weight + weightOffset) + bias
        const float scale = 1 / sqrtf(moments.Variance() + rescaling.epsilon);
        row.Write([&](const auto &place) {
            return [&, weight = LoadOr(place, ROW_WEIGHT, 1), bias = LoadOr(place, ROW_BIAS, -0.0F)](float x, int i) {
                const float centred = fmaf(x, rescaling.factor, -rescaling.shift) - moments.mean;
                return fmaf(centred, (weight(i) + param.weightOffset) * scale, bias(i));
            };
        });
    }
};

} // namespace

Mki::Status NormOnCuda(const Mki::KernelArgs &args) { return LaunchRows<Norm>(args, NormOperands(args)); }

} // namespace AsdOps::NormOp
