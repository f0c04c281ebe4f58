#include "kernels/softmax/softmax/softmax_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax/softmax/softmax_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/rows/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::SoftmaxOp::HWY_NAMESPACE {
using namespace Rows::HWY_NAMESPACE;
namespace {

// NaN, +inf and a row of only −inf need no care: each puts a NaN into the sum, which every result depends on.
struct Softmax {
    using Param = OpParam::Softmax;

    template <class Row> static HWY_INLINE void Run(const Row &row, const Param &param)
    {
        const auto *x = row[ROW_X];
        const Floats max = row.Max([=](auto at) HWY_ATTR { return at.Load(x); });
        if (param.log) {
            WriteLogarithms(row, max);
            return;
        }
        float *powers = row.SpareFloats();
        const auto [sum] = row.template Sums<1>([=](auto at, Totals<1> &totals) HWY_ATTR {
            const Floats power = ExpOrZero(hn::Sub(at.Load(x), max));
            at.Keep(power, powers);
            totals[0] = hn::Add(totals[0], power);
        });
        const Floats scale = hn::Div(Splat(1), sum);
        row.Write(ROW_Y, [=](auto at) HWY_ATTR { return hn::Mul(at.Kept(powers), scale); });
    }

    // The maxima are counted apart from the other terms. Each adds exactly 1, which would round away the small terms
    // that log1p needs for the log-softmax of the largest element.
    template <class Row> static HWY_INLINE void WriteLogarithms(const Row &row, Floats max)
    {
        const auto *x = row[ROW_X];
        const auto [maxima, others] = row.template Sums<2>([=](auto at, Totals<2> &totals) HWY_ATTR {
            const Floats shifted = hn::Sub(at.Load(x), max);
            const auto isMax = hn::Eq(shifted, Splat(0));
            totals[0] = hn::Add(totals[0], hn::IfThenElseZero(isMax, Splat(1)));
            totals[1] = hn::Add(totals[1], hn::IfThenZeroElse(isMax, ExpOrZero(shifted)));
        });
        const Floats excess = hn::Add(hn::Sub(maxima, Splat(1)), others);
        const Floats logSum = hn::IfThenElse(hn::IsNaN(excess), excess, hn::Log1p(RowLanes(), excess));
        row.Write(ROW_Y, [=](auto at) HWY_ATTR { return hn::Sub(hn::Sub(at.Load(x), max), logSum); });
    }
};

RowBlockFunction SoftmaxLoop(Mki::TensorDType dtype) { return RowLoopOf<Softmax>(dtype); }

} // namespace
} // namespace AsdOps::SoftmaxOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::SoftmaxOp {

HWY_EXPORT(SoftmaxLoop);

Mki::Status SoftmaxOnCpu(const Mki::KernelArgs &args)
{
    RunRows(args, SoftmaxOperands(args), HWY_DYNAMIC_DISPATCH(SoftmaxLoop)(args.launch.GetInDesc(X).dtype));
    return {};
}

} // namespace AsdOps::SoftmaxOp
#endif
