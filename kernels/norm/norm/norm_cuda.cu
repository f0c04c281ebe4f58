#include <cfloat>

#include "kernels/norm/norm/norm_kernels.h"
#include "kernels/shared/rows/cuda/rows.cuh"

namespace AsdOps::NormOp {
namespace {

// Of x · unit − centre. For RMS_NORM the mean counts as 0.
struct Moments {
    float mean;
    float meanSquare;

    __device__ float Variance() const { return fmaf(-mean, mean, meanSquare); }
    __device__ bool IsOffCentre() const { return mean * mean > Variance() * kMaxOffCentre; }
};

template <class Row> __device__ Moments Measure(Row &row, bool isLayer, float unit, float centre)
{
    const auto [sum, squares] = row.Sums([=](float x, RowTotals &totals) {
        const float value = fmaf(x, unit, -centre);
        totals = {totals.first + value, fmaf(value, value, totals.second)};
    });
    const float share = 1 / static_cast<float>(row.Length());
    return {isLayer ? sum * share : 0, squares * share};
}

template <class Row> __device__ float UnitFor(Row &row, float epsilon)
{
    const float size = fmaxf(row.Max([](float x) { return fabsf(x); }), sqrtf(epsilon));
    const float powerOfTwo = __uint_as_float(__float_as_uint(size) & __float_as_uint(INFINITY));
    return fminf(fmaxf(kScaledSize / powerOfTwo, kLeastUnit), kMaxUnit);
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
        float unit = 1;
        float centre = 0;
        float epsilon = param.epsilon;
        Moments moments = Measure(row, isLayer, unit, centre);
        const float size = moments.meanSquare + (isLayer ? 0 : epsilon);
        if (const bool isExtreme = size < kLeastMeanSquare || size > kMaxMeanSquare; row.Any(isExtreme)) {
            const float fitting = UnitFor(row, epsilon);
            unit = isExtreme ? fitting : unit;
            // It must not vanish, or a constant row would give 0 / 0.
            epsilon = fmaxf(epsilon * unit * unit, fminf(epsilon, FLT_MIN));
            moments = Measure(row, isLayer, unit, centre);
        }
#pragma unroll 1
        for (int move = 0; isLayer && move < kCentreMoves && row.Any(moments.IsOffCentre()); ++move) {
            centre += moments.IsOffCentre() ? moments.mean : 0;
            moments = Measure(row, isLayer, unit, centre);
        }

        const float scale = 1 / sqrtf(moments.Variance() + epsilon);
        row.Write([&](const auto &place) {
            return [&, weight = LoadOr(place, ROW_WEIGHT, 1), bias = LoadOr(place, ROW_BIAS, -0.0F)](float x, int i) {
                return fmaf(fmaf(x, unit, -centre) - moments.mean, (weight(i) + param.weightOffset) * scale, bias(i));
            };
        });
    }
};

} // namespace

Mki::Status NormOnCuda(const Mki::KernelArgs &args) { return LaunchRows<Norm>(args, NormOperands(args)); }

} // namespace AsdOps::NormOp
