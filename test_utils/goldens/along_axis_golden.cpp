// Reduce, Cumsum and TopK.
#include <ATen/ops/amax.h>
#include <ATen/ops/amin.h>
#include <ATen/ops/argmax.h>
#include <ATen/ops/argmin.h>
#include <ATen/ops/cumsum.h>
#include <ATen/ops/mean.h>
#include <ATen/ops/sort.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/topk.h>

#include <optional>

#include "asdops/params/cumsum.h"
#include "asdops/params/reduce.h"
#include "asdops/params/top_k.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Cumsum;
using AsdOps::OpParam::Reduce;
using AsdOps::OpParam::TopK;

void ReduceInto(const Reduce &param, const at::Tensor &x, at::Tensor &y)
{
    const at::IntArrayRef axes(param.axes.data(), param.axes.size());
    const std::optional<int64_t> axis = axes.empty() ? std::nullopt : std::optional(axes[0]);
    switch (param.reduceType) {
    case Reduce::REDUCE_SUM: at::sum_out(y, x, axes, param.keepDims, x.scalar_type()); break;
    case Reduce::REDUCE_MEAN: at::mean_out(y, x, axes, param.keepDims); break;
    case Reduce::REDUCE_MAX: at::amax_out(y, x, axes, param.keepDims); break;
    case Reduce::REDUCE_MIN: at::amin_out(y, x, axes, param.keepDims); break;
    case Reduce::REDUCE_ARGMAX: at::argmax_out(y, x, axis, param.keepDims); break;
    case Reduce::REDUCE_ARGMIN: at::argmin_out(y, x, axis, param.keepDims); break;
    case Reduce::REDUCE_UNDEFINED: break;
    }
}

Status ReduceGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Reduce>();
    const at::Tensor x = Widen(Input(context, 0));
    const at::Tensor y = Output(context, 0);
    const auto reduced = [&](const at::Tensor &terms) {
        at::Tensor wide = terms.new_empty({0}, y.is_floating_point() ? at::kDouble : at::kLong);
        ReduceInto(param, terms, wide);
        return wide;
    };
    return ExpectOutput(context, 0, Convert(reduced(x), y.scalar_type()),
                        y.is_floating_point() ? reduced(x.abs()) : at::Tensor());
}

Result<Baseline> ReduceBaseline(const GoldenContext &context)
{
    return AsBaseline([param = context.opDesc.specificParam.Get<Reduce>(), x = Input(context, 0),
                       y = Output(context, 0)]() mutable { ReduceInto(param, x, y); });
}

// `scan(terms, totals)` is the inclusive, forward one.
template <class Scan> void CumsumInto(const Cumsum &param, const at::Tensor &x, const at::Tensor &y, const Scan &scan)
{
    const int64_t length = x.size(param.axis);
    at::Tensor terms = param.reverse ? x.flip(param.axis) : x;
    const at::Tensor forward = param.reverse ? y.new_empty(y.sizes()) : y;
    at::Tensor totals = forward;
    if (param.exclusive && length > 0) {
        forward.select(param.axis, 0).zero_();
        terms = terms.narrow(param.axis, 0, length - 1);
        totals = forward.narrow(param.axis, 1, length - 1);
    }
    scan(terms, totals);
    if (param.reverse) {
        y.copy_(forward.flip(param.axis));
    }
}

Status CumsumGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Cumsum>();
    const at::Tensor x = Input(context, 0);
    const auto scan = [&](const at::Tensor &terms, at::Tensor &totals) {
        if (x.scalar_type() != at::kDouble) {
            at::cumsum_out(totals, terms, param.axis);
            return;
        }
        // `cumsum` adds one by one, and so loses more than a float64 result may. Doubling adds in a tree.
        totals.copy_(terms);
        const int64_t length = terms.size(param.axis);
        for (int64_t distance = 1; distance < length; distance *= 2) {
            totals.narrow(param.axis, distance, length - distance)
                .add_(totals.narrow(param.axis, 0, length - distance).clone());
        }
    };
    const auto totalsOf = [&](const at::Tensor &terms) {
        const at::Tensor totals = terms.new_empty(terms.sizes());
        CumsumInto(param, terms, totals, scan);
        return totals;
    };
    return ExpectOutput(context, 0, Convert(totalsOf(Widen(x)), x.scalar_type()),
                        x.is_floating_point() ? totalsOf(Widen(x).abs()) : at::Tensor());
}

Result<Baseline> CumsumBaseline(const GoldenContext &context)
{
    return AsBaseline(
        [param = context.opDesc.specificParam.Get<Cumsum>(), x = Input(context, 0), y = Output(context, 0)] {
            CumsumInto(param, x, y, [&](const at::Tensor &terms, at::Tensor &totals) {
                at::cumsum_out(totals, terms, param.axis, terms.scalar_type());
            });
        });
}

// `topk` does not give ties to the lower index.
Status TopKGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<TopK>();
    const at::Tensor x = Input(context, 0);
    const at::Tensor indices =
        std::get<1>(Widen(x).sort(/*stable=*/true, param.axis, param.largest)).narrow(param.axis, 0, param.k);
    MKI_RETURN_IF_ERROR(ExpectOutput(context, 1, indices));
    return ExpectOutput(context, 0, x.gather(param.axis, indices));
}

// `topk` is let off its ties.
Result<Baseline> TopKBaseline(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<TopK>();
    const at::Tensor x = Input(context, 0);
    at::Tensor values = Output(context, 0);
    at::Tensor indices = Output(context, 1);
    Baseline topk = AsBaseline([=]() mutable { at::topk_out(values, indices, x, param.k, param.axis, param.largest); });
    if (param.k < x.size(param.axis)) {
        return topk;
    }
    return Fastest({topk, AsBaseline([=]() mutable {
                        at::sort_out(values, indices, x, /*stable=*/true, param.axis, param.largest);
                    })});
}

} // namespace

MKI_EXPORT_REFERENCE(ReduceOperation, .golden = &ReduceGolden, .baseline = &ReduceBaseline)
MKI_EXPORT_REFERENCE(CumsumOperation, .golden = &CumsumGolden, .baseline = &CumsumBaseline)
MKI_EXPORT_REFERENCE(TopKOperation, .golden = &TopKGolden, .baseline = &TopKBaseline)

} // namespace Mki::Test
