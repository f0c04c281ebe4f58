#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/zeros_like.h>

#include <limits>

#include "asdops/params/moe_route.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::MoeRouteOp {
namespace {

using AsdOps::OpParam::MoeRoute;

at::Tensor ScoresOf(const MoeRoute &param, const at::Tensor &logits)
{
    return param.scoring == MoeRoute::SCORING_SOFTMAX ? logits.softmax(1) : logits.sigmoid();
}

// With `isStable`, the lower index wins a tie.
at::Tensor Best(const at::Tensor &keys, int64_t count, bool isStable)
{
    return isStable ? std::get<1>(keys.sort(true, 1, true)).narrow(1, 0, count) : std::get<1>(keys.topk(count, 1));
}

at::Tensor Choose(const MoeRoute &param, at::Tensor keys, bool isStable)
{
    if (param.keptGroups == param.groups) {
        return Best(keys, param.k, isStable);
    }
    const at::Tensor groups = keys.unflatten(1, {param.groups, -1});
    const at::Tensor ofGroups = std::get<0>(groups.topk(std::min<int64_t>(groups.size(2), 2), 2)).sum(2);
    const at::Tensor isKept =
        at::zeros_like(ofGroups, at::kBool).scatter_(1, Best(ofGroups, param.keptGroups, isStable), true);
    keys = groups.clamp_min(std::numeric_limits<float>::lowest())
               .where(isKept.unsqueeze(2), -std::numeric_limits<double>::infinity());
    return Best(keys.flatten(1), param.k, isStable);
}

at::Tensor WeightsOf(const MoeRoute &param, const at::Tensor &scores, const at::Tensor &experts)
{
    const at::Tensor chosen = scores.gather(1, experts);
    return (param.renormalize ? (chosen / chosen.sum(1, true)).nan_to_num_(0) : chosen) * param.scale;
}

Status MoeRouteGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<MoeRoute>();
    const at::Tensor logits = Widen(Input(context, 0));
    const at::Tensor bias = Input(context, 1);
    const int64_t count = Input(context, 2).defined() ? Input(context, 2).item<int64_t>() : logits.size(0);
    const bool isCountBad = count < 0 || count > logits.size(0);
    const at::Tensor scores = ScoresOf(param, logits);
    at::Tensor keys = bias.defined() ? scores + Widen(bias) : scores.clone();
    const at::Tensor isLive = at::arange(logits.size(0)).lt(isCountBad ? 0 : count).unsqueeze(1);
    const at::Tensor isNaN = keys.isnan().any(1, true);
    MKI_RETURN_IF_ERROR(context.ExpectDataError(isCountBad || AnyOf(isLive & isNaN),
                                                isCountBad ? ErrorCode::OUT_OF_RANGE : ErrorCode::INVALID_ARGUMENT));
    if (bias.defined() || param.keptGroups != param.groups) {
        // Keys that float32 cannot tell apart may come in either order, so the kernel's choices get a head start.
        const at::Tensor given = Output(context, 1).clamp(0, logits.size(1) - 1);
        const at::Tensor steps = (param.k - at::arange(param.k, at::kDouble)) * 0x1p-21;
        keys.scatter_add_(1, given, steps * (keys.gather(1, given).abs().nan_to_num(0, 0) + 1));
    } else {
        keys = logits;
    }
    const at::Tensor experts = Choose(param, keys, true);
    const at::Tensor isSkipped = ~isLive | isNaN;
    MKI_RETURN_IF_ERROR(ExpectOutput(context, 1, experts.masked_fill(isSkipped, -1)));
    return ExpectOutput(context, 0, Convert(WeightsOf(param, scores, experts).masked_fill(isSkipped, 0), at::kFloat));
}

Result<Baseline> MoeRouteBaseline(const GoldenContext &context)
{
    if (Input(context, 2).defined()) {
        return Fail(ErrorCode::UNSUPPORTED, "LibTorch has no router that skips padding");
    }
    return AsBaseline([param = context.opDesc.specificParam.Get<MoeRoute>(), logits = Input(context, 0),
                       bias = Input(context, 1), weights = Output(context, 0), experts = Output(context, 1)] {
        const at::Tensor scores = ScoresOf(param, logits.to(at::kFloat));
        experts.copy_(Choose(param, bias.defined() ? scores + bias : scores, false));
        weights.copy_(WeightsOf(param, scores, experts));
    });
}

} // namespace

MKI_EXPORT_REFERENCE(MoeRouteOperation, .golden = &MoeRouteGolden, .baseline = &MoeRouteBaseline)

} // namespace Mki::Test::MoeRouteOp
