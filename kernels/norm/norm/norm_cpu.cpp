#include <cfloat>

#include "kernels/norm/norm/norm_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm/norm/norm_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/rows/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::NormOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
using namespace Rows::HWY_NAMESPACE;
namespace {

// Of x · unit − centre. For RMS_NORM the mean counts as 0.
struct Moments {
    Floats mean;
    Floats meanSquare;

    HWY_INLINE Floats Variance() const { return hn::NegMulAdd(mean, mean, meanSquare); }
};

template <class Row, class T>
HWY_INLINE Moments Measure(const Row &row, const T *x, bool isLayer, Floats unit, Floats centre)
{
    const auto [sum, squares] = row.template Sums<2>([=](auto at, Totals<2> &totals) HWY_ATTR {
        const Floats value = hn::MulSub(at.Load(x), unit, centre);
        totals[0] = isLayer ? hn::Add(totals[0], value) : totals[0];
        totals[1] = hn::MulAdd(value, value, totals[1]);
    });
    const Floats share = Splat(1 / static_cast<float>(row.Length()));
    return {hn::Mul(sum, share), hn::Mul(squares, share)};
}

// What `Measure` gives for RMS_NORM with a unit of 1.
template <class Row, class T> HWY_INLINE Moments MeasureSquares(const Row &row, const T *x)
{
    const auto [squares] = row.template Sums<1>([=](auto at, Totals<1> &totals) HWY_ATTR {
        const Floats value = at.Load(x);
        totals[0] = hn::MulAdd(value, value, totals[0]);
    });
    return {Splat(0), hn::Mul(squares, Splat(1 / static_cast<float>(row.Length())))};
}

template <class Row, class T> HWY_INLINE Floats UnitFor(const Row &row, const T *x, Floats epsilon)
{
    const Floats size = hn::Max(row.Max([=](auto at) HWY_ATTR { return hn::Abs(at.Load(x)); }), hn::Sqrt(epsilon));
    return Limit(hn::Div(Splat(kScaledSize), hn::And(size, hn::Inf(RowLanes()))), kLeastUnit, kMaxUnit);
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
        Floats unit = Splat(1);
        Floats centre = Splat(0);
        Floats epsilon = Splat(param.epsilon);
        Moments moments = isLayer ? Measure(row, x, isLayer, unit, centre) : MeasureSquares(row, x);
        const Floats size = isLayer ? moments.meanSquare : hn::Add(moments.meanSquare, epsilon);
        const auto isExtreme = hn::Or(hn::Lt(size, Splat(kLeastMeanSquare)), hn::Gt(size, Splat(kMaxMeanSquare)));
        if (Any(isExtreme)) [[unlikely]] {
            unit = hn::IfThenElse(isExtreme, UnitFor(row, x, epsilon), unit);
            // It must not vanish, or a constant row would give 0 / 0.
            epsilon = hn::Max(hn::Mul(hn::Mul(epsilon, unit), unit), hn::Min(epsilon, Splat(FLT_MIN)));
            moments = Measure(row, x, isLayer, unit, centre);
        }
        for (int move = 0; isLayer && move < kCentreMoves; ++move) {
            const auto isOffCentre =
                hn::Gt(hn::Mul(moments.mean, moments.mean), hn::Mul(moments.Variance(), Splat(kMaxOffCentre)));
            if (!Any(isOffCentre)) {
                break;
            }
            centre = hn::Add(centre, hn::IfThenElseZero(isOffCentre, moments.mean));
            moments = Measure(row, x, isLayer, unit, centre);
        }

        const Floats mean = moments.mean;
        const Floats scale = hn::Div(Splat(1), hn::Sqrt(hn::Add(moments.Variance(), epsilon)));
        const Floats weightOffset = Splat(param.weightOffset);
        const auto *weight = row[ROW_WEIGHT];
        const auto *bias = row[ROW_BIAS];
        if (!isLayer && !Any(isExtreme) && weight != nullptr && bias == nullptr) { // the same bits in fewer steps
            row.Write(ROW_Y, [=](auto at) HWY_ATTR {
                return hn::Mul(at.Load(x), hn::Mul(hn::Add(at.LoadShared(weight), weightOffset), scale));
            });
            return;
        }
        row.Write(ROW_Y, [=](auto at) HWY_ATTR {
            const Floats value = hn::Sub(hn::MulSub(at.Load(x), unit, centre), mean);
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

Mki::Status NormOnCpu(const Mki::KernelArgs &args)
{
    RunRows(args, NormOperands(args), HWY_DYNAMIC_DISPATCH(NormLoop)(args.launch.GetInDesc(X).dtype));
    return {};
}

} // namespace AsdOps::NormOp
#endif
