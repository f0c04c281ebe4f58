#include <ATen/ops/amax.h>
#include <ATen/ops/amin.h>
#include <ATen/ops/argmax.h>
#include <ATen/ops/argmin.h>
#include <ATen/ops/mean.h>
#include <ATen/ops/sum.h>

#include <optional>

#include "asdops/params/reduce.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::ReduceOp {
namespace {

using AsdOps::OpParam::Reduce;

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

} // namespace

MKI_EXPORT_REFERENCE(ReduceOperation, .golden = &ReduceGolden, .baseline = &ReduceBaseline)

} // namespace Mki::Test::ReduceOp
