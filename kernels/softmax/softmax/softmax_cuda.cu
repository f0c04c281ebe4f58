#include "kernels/shared/rows/cuda/rows.cuh"
#include "kernels/softmax/softmax/softmax_kernels.h"

namespace AsdOps::SoftmaxOp {
namespace {

// NaN, +inf and a row of only −inf need no care: each puts a NaN into the sum, which every result depends on.
struct Softmax {
    using Param = OpParam::Softmax;

    template <class Row> __device__ static void Run(Row &row, const Param &param)
    {
        const float max = row.Max([](float x) { return x; });
        // The maxima are counted apart from the other terms. Each adds exactly 1, which would round away the small
        // terms that log1p needs for the log-softmax of the largest element.
        const auto [maxima, others] = row.Sums([=](float x, RowTotals &totals) {
            const float shifted = x - max;
            totals.first += shifted == 0 ? 1.0F : 0.0F;
            totals.second += shifted == 0 ? 0.0F : expf(shifted);
        });
        const bool isLog = param.log;
        const float ofSum = isLog ? log1pf(maxima - 1 + others) : 1 / (maxima + others);
        row.Write([=](const auto &) {
            return [=](float x, int) { return isLog ? x - max - ofSum : expf(x - max) * ofSum; };
        });
    }
};

} // namespace

Mki::Status SoftmaxOnCuda(const Mki::KernelArgs &args) { return LaunchRows<Softmax>(args, SoftmaxOperands(args)); }

} // namespace AsdOps::SoftmaxOp
