#include <cfloat>

#include "kernels/norm/norm/norm_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm/norm/norm_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/rows/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::NormOp::HWY_NAMESPACE {
using namespace Rows::HWY_NAMESPACE;
namespace {

// The moments of x · factor − shift. For RMS_NORM the mean counts as 0.
struct Moments {
    Floats mean;
    Floats meanSquare;

    HWY_INLINE Floats Variance() const { return hn::NegMulAdd(mean, mean, meanSquare); }

    HWY_INLINE auto IsOffCentre() const
    {
        return hn::Gt(hn::Mul(mean, mean), hn::Mul(Variance(), Splat(kMaxOffCentre)));
    }

    HWY_INLINE auto IsExtreme(bool isLayer, Floats epsilon) const
    {
        const Floats size = isLayer ? meanSquare : hn::Add(meanSquare, epsilon);
        return hn::Or(hn::Lt(size, Splat(kMinMeanSquare)), hn::Gt(size, Splat(kMaxMeanSquare)));
    }
};

// A row is normalised as x · factor − shift, with epsilon scaled to match. An ordinary row has 1 and 0.
struct Rescaling {
    Floats factor;
    Floats shift;
    Floats epsilon;
};

template <class Row, class T>
HWY_INLINE Moments Measure(const Row &row, const T *x, bool isLayer, Floats factor, Floats shift)
{
    const auto [sum, squares] = row.template Sums<2>([=](auto at, Totals<2> &totals) HWY_ATTR {
        const Floats value = hn::MulSub(at.Load(x), factor, shift);
        totals[0] = isLayer ? hn::Add(totals[0], value) : totals[0];
        totals[1] = hn::MulAdd(value, value, totals[1]);
    });
    const Floats share = Splat(1 / static_cast<float>(row.Length()));
    return {hn::Mul(sum, share), hn::Mul(squares, share)};
}

// Returns what `Measure` would for RMS_NORM with a factor of 1, in fewer instructions.
template <class Row, class T> HWY_INLINE Moments MeasureSquares(const Row &row, const T *x)
{
    const auto [squares] = row.template Sums<1>([=](auto at, Totals<1> &totals) HWY_ATTR {
        const Floats value = at.Load(x);
        totals[0] = hn::MulAdd(value, value, totals[0]);
    });
    return {Splat(0), hn::Mul(squares, Splat(1 / static_cast<float>(row.Length())))};
}

template <class Row, class T> HWY_INLINE Floats FactorFor(const Row &row, const T *x, Floats epsilon)
{
    const Floats size = hn::Max(row.Max([=](auto at) HWY_ATTR { return hn::Abs(at.Load(x)); }), hn::Sqrt(epsilon));
    return Limit(hn::Div(Splat(kScaledSize), hn::And(size, hn::Inf(RowLanes()))), kMinFactor, kMaxFactor);
}

// Rescales and shifts the row, so that its squares neither overflow nor cancel, and returns its new moments.
template <class Row, class T>
HWY_INLINE Moments RescueRow(const Row &row, const T *x, bool isLayer, Moments moments, Rescaling &rescaling)
{
    auto &[factor, shift, epsilon] = rescaling;
    if (const auto isExtreme = moments.IsExtreme(isLayer, epsilon); Any(isExtreme)) [[unlikely]] {
        factor = hn::IfThenElse(isExtreme, FactorFor(row, x, epsilon), factor);
        // Epsilon must not underflow to 0, or a constant row would give 0 / 0.
        epsilon = hn::Max(hn::Mul(hn::Mul(epsilon, factor), factor), hn::Min(epsilon, Splat(FLT_MIN)));
        moments = Measure(row, x, isLayer, factor, shift);
    }
    for (int shifts = 0; isLayer && shifts < kMaxShifts && Any(moments.IsOffCentre()); ++shifts) {
        shift = hn::Add(shift, hn::IfThenElseZero(moments.IsOffCentre(), moments.mean));
        moments = Measure(row, x, isLayer, factor, shift);
    }
    return moments;
}

struct Norm {
    using Param = OpParam::Norm;

    template <class Row> static HWY_INLINE void Run(const Row &row, const Param &param)
    {
        const auto *x = row[ROW_X];
        if (const auto *residual = row[ROW_RESIDUAL]; residual != nullptr) {
            row.Write(ROW_SUM, [=](auto at) HWY_ATTR { return hn::Add(at.Load(x), at.Load(residual)); });
            x = row[ROW_SUM];
        }

        const bool isLayer = param.normType == Param::LAYER_NORM;
        Rescaling rescaling = {Splat(1), Splat(0), Splat(param.epsilon)};
        Moments moments = isLayer ? Measure(row, x, isLayer, Splat(1), Splat(0)) : MeasureSquares(row, x);
        const bool needsRescue =
            Any(moments.IsExtreme(isLayer, rescaling.epsilon)) || (isLayer && Any(moments.IsOffCentre()));
        if (needsRescue) {
            moments = RescueRow(row, x, isLayer, moments, rescaling);
        }

        // y = (x − mean) / √(variance + epsilon) · (weight + weightOffset) + bias
        const Floats mean = moments.mean;
        const Floats scale = hn::Div(Splat(1), hn::Sqrt(hn::Add(moments.Variance(), rescaling.epsilon)));
        const Floats weightOffset = Splat(param.weightOffset);
        const auto *weight = row[ROW_WEIGHT];
        const auto *bias = row[ROW_BIAS];
        if (!isLayer && !needsRescue && weight != nullptr && bias == nullptr) { // the same bits in fewer steps
            row.Write(ROW_Y, [=](auto at) HWY_ATTR {
                return hn::Mul(at.Load(x), hn::Mul(hn::Add(at.LoadShared(weight), weightOffset), scale));
            });
            return;
        }
        row.Write(ROW_Y, [=, factor = rescaling.factor, shift = rescaling.shift](auto at) HWY_ATTR {
            const Floats value = hn::Sub(hn::MulSub(at.Load(x), factor, shift), mean);
            const Floats gain =
                weight != nullptr ? hn::Mul(hn::Add(at.LoadShared(weight), weightOffset), scale) : scale;
            return bias != nullptr ? hn::MulAdd(value, gain, at.LoadShared(bias)) : hn::Mul(value, gain);
        });
    }
};

RowBlockFunction NormLoop(Mki::TensorDType dtype) { return RowLoopOf<Norm>(dtype); }

} // namespace
} // namespace AsdOps::NormOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::NormOp {

HWY_EXPORT(NormLoop);

void NormaliseFloats(const Mki::KernelArgs &args, float *row, int64_t length, const float *weight, const float *bias)
{
    static constexpr CpuRowTiling kOneRow = {};
    RowBlock block = {&args, &kOneRow, 1, length, {}, {}, nullptr, nullptr, false};
    for (const auto &[operand, data] :
         {std::pair<RowOperand, const float *>{ROW_Y, row}, {ROW_X, row}, {ROW_WEIGHT, weight}, {ROW_BIAS, bias}}) {
        block.operands.Set(operand, reinterpret_cast<const std::byte *>(data));
    }
    HWY_DYNAMIC_DISPATCH(NormLoop)(Mki::TENSOR_DTYPE_FLOAT)(block);
}

Mki::Status NormOnCpu(const Mki::KernelArgs &args)
{
    RunRows(args, NormOperands(args), HWY_DYNAMIC_DISPATCH(NormLoop)(args.launch.GetInDesc(X).dtype));
    return {};
}

} // namespace AsdOps::NormOp
#endif
