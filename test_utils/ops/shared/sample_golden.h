#pragma once

// The distribution that Sample and VerifyDraft draw from.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "test_utils/ops/shared/draw_golden.h"

namespace Mki::Test::DrawGoldens {

/// The settings from input `first` on, as columns [B, 1], with the defaults for those that the call lacks.
struct Settings {
    Settings(const GoldenContext &context, size_t first)
    {
        const at::Tensor logits = Input(context, 0);
        const auto column = [&](size_t input, at::ScalarType dtype, int otherwise) {
            const at::Tensor given = Input(context, first + input);
            return (given.defined() ? given.to(dtype) : logits.new_full({logits.size(0)}, otherwise, dtype))
                .unsqueeze(1);
        };
        temperature = column(0, at::kFloat, 1);
        topK = column(1, at::kLong, 0);
        topK = topK.masked_fill(topK.eq(0), logits.size(-1)).clamp_max(logits.size(-1));
        topP = column(2, at::kFloat, 1);
        minP = column(3, at::kFloat, 0);
    }

    at::Tensor temperature;
    at::Tensor topK;
    at::Tensor topP;
    at::Tensor minP;
};

struct Distribution {
    std::vector<double> weights;
    double doubt = 0; ///< How far rounding the weights to float32 could move a sum of them.
    bool isGreedy = false;

    double Total() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }

    /// It accepts `actual` if the doubt could explain it.
    int64_t Draw(double uniform, int64_t actual) const
    {
        std::vector<double> totals(weights.size());
        std::partial_sum(weights.begin(), weights.end(), totals.begin());
        return Pick(weights, totals, uniform, actual, doubt);
    }
};

/// That of one row of float64 logits, or nothing if the row or its settings are bad.
inline std::optional<Distribution> DistributionOf(const at::Tensor &logits, const Settings &settings, int64_t row)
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
        return std::nullopt;
    }
    Distribution kept = {.weights = std::vector<double>(sorted.size()), .isGreedy = temperature == 0 || topK == 1};
    if (kept.isGreedy) {
        kept.weights[order[0]] = 1;
        return kept;
    }
    std::vector<double> ranked(topK);
    std::ranges::transform(sorted.first(topK), ranked.begin(),
                           [&](double logit) { return std::exp((logit - sorted[0]) / temperature); });
    // Each exponent is rounded to float32 twice, and their probability-weighted mean magnitude is below ln V.
    const auto tokens = static_cast<double>(sorted.size());
    const double errorShare = 0x1p-22 * (2 + std::log(tokens)) + 0x1p-62 * tokens * tokens;
    const double total = std::accumulate(ranked.begin(), ranked.end(), 0.0);
    double before = 0;
    double doubtful = 0; // the weight of the tokens that such an error could move across top-p's cut
    for (int64_t rank = 0; rank < topK && ranked[rank] >= minP && before < (topP + errorShare) * total; ++rank) {
        kept.weights[order[rank]] = ranked[rank];
        doubtful += rank != 0 && topP != 1 && before >= (topP - errorShare) * total ? ranked[rank] : 0;
        before += ranked[rank];
    }
    kept.doubt = doubtful + errorShare * before;
    return kept;
}

} // namespace Mki::Test::DrawGoldens
