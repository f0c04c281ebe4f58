// Multinomial and Sample. The goldens follow the documented definitions, because LibTorch's `multinomial` has another
// stream and draws zero weights. Only its Philox engine and its stable sort are used.
#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/ops/argmax.h>
#include <ATen/ops/cumsum.h>
#include <ATen/ops/gather.h>
#include <ATen/ops/multinomial.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/topk.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "asdops/params/multinomial.h"
#include "asdops/params/sample.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Multinomial;

struct RandomStream {
    uint64_t seed = 0;
    uint64_t offset = 0;
    uint64_t stream = 0;

    double Uniform(uint64_t draw) const
    {
        at::Philox4_32 engine(seed, stream);
        engine.set_offset(offset + draw);
        const uint64_t low = engine();
        const uint64_t high = engine();
        return static_cast<double>((high << 32 | low) >> 11) * 0x1p-53;
    }
};

bool IsUsable(const Multinomial &param, std::span<const double> weights)
{
    const int64_t needed = param.replacement ? 1 : param.numSamples;
    return std::ranges::all_of(weights, [](double weight) { return weight >= 0 && std::isfinite(weight); }) &&
           std::ranges::count_if(weights, [](double weight) { return weight > 0; }) >= needed;
}

// The index that `uniform` picks. That is `actual` if adding the weights in another order could have made it so, or
// an error of `doubt` in the running totals.
int64_t Pick(std::span<const double> weights, std::span<const double> totals, double uniform, int64_t actual,
             double doubt = 0)
{
    const double target = uniform * totals.back();
    const double slack =
        doubt + 2 * static_cast<double>(totals.size()) * std::numeric_limits<double>::epsilon() * target;
    const auto firstAbove = [&](double total) { return std::ranges::upper_bound(totals, total) - totals.begin(); };
    const bool isPossible = actual >= firstAbove(target - slack) && actual <= firstAbove(target + slack) &&
                            actual < std::ssize(weights) && weights[actual] > 0;
    return isPossible ? actual : firstAbove(target);
}

// Replaces each of the kernel's draws by the expected one.
void CorrectDraws(const Multinomial &param, const RandomStream &random, std::span<double> weights,
                  std::span<int64_t> draws)
{
    std::vector<double> totals(weights.size());
    for (size_t draw = 0; draw < draws.size(); ++draw) {
        if (draw == 0 || !param.replacement) {
            std::partial_sum(weights.begin(), weights.end(), totals.begin());
        }
        draws[draw] = Pick(weights, totals, random.Uniform(draw), draws[draw]);
        if (!param.replacement) {
            weights[draws[draw]] = 0;
        }
    }
}

RandomStream StreamOf(uint32_t randSeed, const at::Tensor &rng, int64_t row)
{
    if (!rng.defined()) {
        return {.seed = randSeed, .stream = static_cast<uint64_t>(row)};
    }
    const at::Tensor pair = rng.dim() == 1 ? rng : rng[row];
    return {.seed = static_cast<uint64_t>(pair[0].item<int64_t>()),
            .offset = static_cast<uint64_t>(pair[1].item<int64_t>())};
}

Status MultinomialGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Multinomial>();
    const at::Tensor weights = Widen(Input(context, 0)).clone(at::MemoryFormat::Contiguous);
    const int64_t length = weights.size(-1);
    std::vector<int64_t> dims = weights.sizes().vec();
    dims.back() = param.numSamples;
    const at::Tensor draws = weights.new_empty(dims, at::kLong).copy_(Output(context, 0));

    bool isAnyRowBad = false;
    for (int64_t row = 0; row < weights.numel() / length; ++row) {
        const std::span<double> rowWeights(weights.data_ptr<double>() + row * length, length);
        const std::span<int64_t> rowDraws(draws.data_ptr<int64_t>() + row * param.numSamples, param.numSamples);
        if (IsUsable(param, rowWeights)) {
            CorrectDraws(param, StreamOf(param.randSeed, Input(context, 1), row), rowWeights, rowDraws);
        } else {
            std::ranges::fill(rowDraws, -1);
            isAnyRowBad = true;
        }
    }
    MKI_RETURN_IF_ERROR(context.ExpectDataError(isAnyRowBad, ErrorCode::INVALID_ARGUMENT));
    return ExpectOutput(context, 0, draws);
}

Result<Baseline> CumsumAndSearch(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Multinomial>();
    const at::Tensor weights = Input(context, 0);
    at::Tensor draws = Output(context, 0);
    Baseline direct =
        AsBaseline([=]() mutable { at::multinomial_out(draws, weights, param.numSamples, param.replacement); });
    if (!param.replacement && param.numSamples > 1) {
        return direct;
    }
    at::Tensor totals = weights.new_empty(weights.sizes(), c10::promoteTypes(weights.scalar_type(), at::kFloat));
    const at::Tensor total = totals.narrow(-1, -1, 1);
    const at::Tensor targets = totals.new_empty(draws.sizes());
    const Baseline search = AsBaseline([=]() mutable {
        at::cumsum_out(totals, weights, -1, totals.scalar_type());
        at::searchsorted_out(draws, totals, targets.uniform_().mul_(total), /*out_int32=*/false, /*right=*/true);
    });
    return Fastest({search, direct});
}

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

// The token of one row, or −1. It is `actual` if weights that were rounded to float32 could have made it so.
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
    // The exponents have two float32 roundings, and weighted by their tokens they average less than ln V.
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
MKI_EXPORT_REFERENCE(MultinomialOperation, .golden = &MultinomialGolden, .baseline = &CumsumAndSearch)

} // namespace Mki::Test
