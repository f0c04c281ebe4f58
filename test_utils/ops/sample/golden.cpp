#include <ATen/ops/argmax.h>
#include <ATen/ops/cumsum.h>
#include <ATen/ops/gather.h>
#include <ATen/ops/multinomial.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/topk.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "asdops/params/sample.h"
#include "test_utils/ops/shared/draw_golden.h"

namespace Mki::Test::SampleOp {
using namespace DrawGoldens;
namespace {

// Sample's settings as columns [B, 1], with the defaults for those that the call lacks.
struct Settings {
    explicit Settings(const GoldenContext &context)
    {
        const at::Tensor logits = Input(context, 0);
        const auto column = [&](size_t input, at::ScalarType dtype, int otherwise) {
            const at::Tensor given = Input(context, input);
            return (given.defined() ? given.to(dtype) : logits.new_full({logits.size(0)}, otherwise, dtype))
                .unsqueeze(1);
        };
        temperature = column(1, at::kFloat, 1);
        topK = column(2, at::kLong, 0);
        topK = topK.masked_fill(topK.eq(0), logits.size(1)).clamp_max(logits.size(1));
        topP = column(3, at::kFloat, 1);
        minP = column(4, at::kFloat, 0);
    }

    at::Tensor temperature;
    at::Tensor topK;
    at::Tensor topP;
    at::Tensor minP;
};

// Returns the expected token of one row, or −1. It accepts `actual` if rounding the weights to float32 could explain
// it.
int64_t ExpectedToken(const at::Tensor &logits, const Settings &settings, int64_t row, double uniform, int64_t actual)
{
    const auto [sortedTensor, orderTensor] = logits.contiguous().sort(/*stable=*/true, 0, /*descending=*/true);
    const std::span<const double> sorted(sortedTensor.data_ptr<double>(), logits.numel());
    const std::span<const int64_t> order(orderTensor.data_ptr<int64_t>(), logits.numel());
    const auto temperature = settings.temperature[row].item<double>();
    const auto topK = settings.topK[row].item<int64_t>();
    const auto topP = settings.topP[row].item<double>();
    const auto minP = settings.minP[row].item<double>();
    const bool areSettingsUsable =
        temperature >= 0 && std::isfinite(temperature) && topK > 0 && topP >= 0 && topP <= 1 && minP >= 0 && minP <= 1;
    if (!areSettingsUsable || !std::isfinite(sorted[0])) {
        return -1;
    }
    if (temperature == 0) {
        return order[0];
    }
    std::vector<double> ranked(topK);
    std::ranges::transform(sorted.first(topK), ranked.begin(),
                           [&](double logit) { return std::exp((logit - sorted[0]) / temperature); });
    // Each exponent is rounded to float32 twice, and their probability-weighted mean magnitude is below ln V.
    const auto tokens = static_cast<double>(sorted.size());
    const double errorShare = 0x1p-22 * (2 + std::log(tokens)) + 0x1p-62 * tokens * tokens;
    const double total = std::accumulate(ranked.begin(), ranked.end(), 0.0);
    std::vector<double> weights(sorted.size());
    double before = 0;
    double doubtful = 0; // the weight of the tokens that such an error could move across top-p's cut
    for (int64_t rank = 0; rank < topK && ranked[rank] >= minP && before < (topP + errorShare) * total; ++rank) {
        weights[order[rank]] = ranked[rank];
        doubtful += rank != 0 && topP != 1 && before >= (topP - errorShare) * total ? ranked[rank] : 0;
        before += ranked[rank];
    }
    std::vector<double> totals(weights.size());
    std::partial_sum(weights.begin(), weights.end(), totals.begin());
    return Pick(weights, totals, uniform, actual, doubtful + errorShare * totals.back());
}

Status SampleGolden(const GoldenContext &context)
{
    const uint32_t randSeed = context.opDesc.specificParam.Get<AsdOps::OpParam::Sample>().randSeed;
    const at::Tensor logits = Widen(Input(context, 0));
    const Settings settings(context);
    const at::Tensor tokens = Output(context, 0).clone(at::MemoryFormat::Contiguous);
    for (int64_t row = 0; row < logits.size(0); ++row) {
        int64_t &token = tokens.data_ptr<int64_t>()[row];
        token = ExpectedToken(logits[row], settings, row, StreamOf(randSeed, Input(context, 5), row).Uniform(0), token);
    }
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(tokens.lt(0)), ErrorCode::INVALID_ARGUMENT));
    return ExpectOutput(context, 0, tokens);
}

// It takes only the steps that some row asks for, and ranks only as many tokens as any row keeps.
Result<Baseline> FilterAndDraw(const GoldenContext &context)
{
    const at::Tensor logits = Input(context, 0);
    at::Tensor tokens = Output(context, 0).unsqueeze(1);
    const Settings settings(context);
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
