#include <ATen/ops/argmax.h>
#include <ATen/ops/cumsum.h>
#include <ATen/ops/gather.h>
#include <ATen/ops/multinomial.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/topk.h>

#include <cmath>

#include "asdops/params/sample.h"
#include "test_utils/ops/shared/sample_golden.h"

namespace Mki::Test::SampleOp {
using namespace DrawGoldens;
namespace {

Status SampleGolden(const GoldenContext &context)
{
    const uint32_t randSeed = context.opDesc.specificParam.Get<AsdOps::OpParam::Sample>().randSeed;
    const at::Tensor logits = Widen(Input(context, 0));
    const Settings settings(context, 1);
    const at::Tensor tokens = Output(context, 0).clone(at::MemoryFormat::Contiguous);
    for (int64_t row = 0; row < logits.size(0); ++row) {
        int64_t &token = tokens.data_ptr<int64_t>()[row];
        const std::optional<Distribution> kept = DistributionOf(logits[row], settings, row);
        token = kept ? kept->Draw(StreamOf(randSeed, Input(context, 5), row).Uniform(0), token) : -1;
    }
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(tokens.lt(0)), ErrorCode::INVALID_ARGUMENT));
    return ExpectOutput(context, 0, tokens);
}

// It takes only the steps that some row asks for, and ranks only as many tokens as any row keeps.
Result<Baseline> FilterAndDraw(const GoldenContext &context)
{
    const at::Tensor logits = Input(context, 0);
    at::Tensor tokens = Output(context, 0).unsqueeze(1);
    const Settings settings(context, 1);
    if (!AnyOf(settings.temperature.ne(0))) {
        return AsBaseline([=]() mutable { at::argmax_out(tokens, logits, 1, /*keepdim=*/true); });
    }
    const at::Tensor temperature = settings.temperature.clamp_min(1e-20);
    const at::Tensor topP = settings.topP.clamp_min(1e-20);
    const auto k = settings.topK.max().item<int64_t>();
    const at::Tensor isPastK = at::cumsum(settings.topK.new_ones({k}), 0).gt(settings.topK);
    const bool masksK = AnyOf(isPastK);
    const bool hasTopP = AnyOf(topP.lt(1));
    const bool hasMinP = AnyOf(settings.minP.gt(0));
    const bool ranks = k < logits.size(1) || masksK || hasTopP;
    const auto way = [&](bool searches) {
        return AsBaseline([=, best = logits.new_empty(isPastK.sizes()), order = tokens.new_empty(isPastK.sizes()),
                           drawn = ranks ? tokens.clone() : tokens]() mutable {
            at::Tensor weights = (ranks ? std::get<0>(at::topk_out(best, order, logits, k)) : logits).div(temperature);
            weights = (masksK ? weights.masked_fill_(isPastK, -INFINITY) : weights).softmax(1);
            if (hasTopP) {
                weights.masked_fill_(weights.cumsum(1).sub_(weights).ge(topP), 0);
            }
            if (hasMinP) {
                weights.masked_fill_(weights.lt(weights.amax(1, /*keepdim=*/true).mul_(settings.minP)), 0);
            }
            if (searches) {
                const at::Tensor total = weights.cumsum_(1).narrow(1, -1, 1);
                at::searchsorted_out(drawn, weights, total.new_empty(total.sizes()).uniform_().mul_(total));
            } else {
                at::multinomial_out(drawn, weights, 1);
            }
            if (ranks) {
                at::gather_out(tokens, order, 1, drawn);
            }
        });
    };
    return Fastest({way(true), way(false)});
}

} // namespace

MKI_EXPORT_REFERENCE(SampleOperation, .golden = &SampleGolden, .baseline = &FilterAndDraw)

} // namespace Mki::Test::SampleOp
