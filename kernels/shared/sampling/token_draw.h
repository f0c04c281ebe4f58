#pragma once

// Sampling with temperature, top-k, top-p (nucleus) and min-p. The CPU and the GPU share these steps for each row:
//
//     find the best logit of each leaf of tokens, and of the row; later steps skip the leaves past the cut
//     if temperature is 0 or topK is 1: return the best token (greedy)
//     mass(token) = exp((logit − best) / temperature), as a fixed-point integer, so that sums are exact
//     cut = the last rank whose mass is not 0
//     top-k: move the cut up to the k-th rank
//     top-p: move it up to where the running mass reaches topP of the mass that top-k kept
//     min-p: move it up to the last rank with at least minP of the best token's mass
//     draw a uniform number u with Philox
//     return the first kept token, in index order, at which the running mass passes u · the kept mass
//
// A token's rank (kernels/common/order.h) orders it by logit, then by index. Whatever the settings, the tokens that
// stay are those up to some rank. A radix select finds that rank without sorting: each histogram of the ranks narrows
// the range in which the count or the mass reaches its budget.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "kernels/common/order.h"
#include "kernels/shared/sampling/call.h"

namespace AsdOps::Sampling {

/// Both ends are included.
struct RankRange {
    uint64_t first;
    uint64_t last;

    MKI_HOST_DEVICE bool Holds(uint64_t rank) const { return rank - first <= last - first; }
};

/// What a histogram adds up: 1 for each leaf's best token, 1 for each token, or each token's mass.
enum class Measure : uint8_t { LEAVES, TOKENS, MASS };

/// A token's mass is `exp((logit · shrink − best) / temperature) · unit`, rounded down.
struct MassScale {
    float shrink = 1; ///< The next two have been multiplied by it.
    float best = 0;
    float temperature = 1;
    float unit = 1;
    /// With a draft's probabilities, `probability · total` is taken off each mass, down to 0.
    const float *draftProbs = nullptr;
    int64_t draftStride = 0;
    float total = 0;

    MKI_HOST_DEVICE static MassScale Of(float best, float temperature, int32_t massBits)
    {
        // At a huge temperature a token has mass even if the difference of the whole logits overflows.
        const float shrink = temperature > 1 ? 0.5F : 1;
        return {shrink, best * shrink, temperature * shrink, static_cast<float>(uint64_t{1} << massBits)};
    }

    MKI_HOST_DEVICE float Mass(float logit) const
    {
        return std::exp(std::fma(logit, shrink, -best) / temperature) * unit;
    }
    MKI_HOST_DEVICE float BeyondDraft(float mass, int64_t index) const
    {
        return draftProbs == nullptr ? mass : std::fmax(std::fma(-draftProbs[index * draftStride], total, mass), 0.0F);
    }
};

/// The last rank that a finite logit of `minimum` or more can have.
MKI_HOST_DEVICE inline uint64_t LastRankFrom(double minimum)
{
    constexpr double kLowest = std::numeric_limits<float>::lowest();
    constexpr uint64_t kRanksOfALogit = uint64_t{1} << 32;
    const auto nearest = static_cast<float>(minimum > kLowest ? minimum : kLowest);
    return Rank(nearest, kMaxRankedLength, true) - (nearest < minimum ? kRanksOfALogit : 0);
}

/// The last rank of `range` that has less than `budget` before it, or a later one with no token between the two.
template <class Row> MKI_HOST_DEVICE uint64_t FindCut(Row &row, Measure measure, RankRange range, uint64_t budget)
{
    while (range.first != range.last) {
        row.Narrow(measure, range, budget);
    }
    return range.last;
}

/// The last rank that the settings keep.
template <class Row>
MKI_HOST_DEVICE uint64_t FindLastKept(const DrawTilingData &tiling, const RowSettings &settings, Row &row,
                                      uint64_t best)
{
    const auto lastWithWeight = [&](double logOfWeight) {
        return LastRankFrom(FloatOfRank(best) + settings.temperature * logOfWeight);
    };
    uint64_t last = lastWithWeight(-tiling.massBits * std::numbers::ln2);
    if (settings.topK != 0 && settings.topK < tiling.tokens) {
        // The best tokens of the best k leaves are k tokens, so the last of them bounds the top-k cut. Hardly more than
        // k tokens lie before it.
        last = settings.topK < tiling.leaves ? FindCut(row, Measure::LEAVES, {best, last}, settings.topK) : last;
        last = FindCut(row, Measure::TOKENS, {best, last}, settings.topK);
    }
    const uint64_t lastLikely = settings.minP > 0 ? lastWithWeight(std::log(double{settings.minP})) : last;
    if (settings.topP == 1) {
        return std::min(last, lastLikely);
    }
    const auto total = static_cast<double>(row.Weigh(last));
    const auto budget = static_cast<uint64_t>(std::ceil(settings.topP * total));
    // All the tokens that are lighter than this make up at most half of what top-p drops, so the search can skip them.
    const double light = (1.0 - settings.topP) / 2 * total / static_cast<double>(tiling.tokens << tiling.massBits);
    last = std::min(std::min(last, lastLikely), lastWithWeight(std::log(light)));
    return FindCut(row, Measure::MASS, {best, last}, std::max<uint64_t>(budget, 1));
}

/// The kept token at which the running mass passes `uniform · total`.
template <class Row> MKI_HOST_DEVICE int64_t FindDrawn(Row &row, uint64_t last, uint64_t total, double uniform)
{
    return row.Find(last, std::min(static_cast<uint64_t>(uniform * static_cast<double>(total)) + 1, total));
}

/// Speculative sampling (Leviathan et al., 2023) for a draft that was drawn from known probabilities q: it accepts the
/// token with probability p / q, and otherwise draws from max(p − q, 0).
template <class Row>
MKI_HOST_DEVICE Outcome JudgeDrafted(const DrawCall &call, RowPlace place, int64_t drafted, Row &row, MassScale scale,
                                     uint64_t last)
{
    const auto [sequence, position] = place;
    const float *probabilities = &call.draftProbs.At<float>(sequence, position);
    const int64_t stride = call.draftProbs.strides[2];
    const float q = probabilities[drafted * stride];
    const float logit = row.Logit(drafted);
    const auto total = static_cast<double>(row.Weigh(last));
    const double p = Rank(logit, drafted, true) <= last ? scale.Mass(logit) / total : 0;
    if (q >= 0 && q <= 1 && call.Uniform(sequence, call.positions + position) * q < p) {
        return {drafted, true};
    }
    if (!row.AreProbabilities(probabilities, stride)) {
        return call.Failure(Fault::PROBABILITY, place);
    }
    row.SetScale(
        {scale.shrink, scale.best, scale.temperature, scale.unit, probabilities, stride, static_cast<float>(total)});
    uint64_t rest = row.Weigh(last);
    if (rest == 0) { // p and q differ only by rounding
        row.SetScale(scale);
        rest = row.Weigh(last);
    }
    return {FindDrawn(row, last, rest, call.Uniform(sequence, position))};
}

/// Draws the token of a row, or judges the `drafted` one if that is not −1. Without the draft's probabilities, that is
/// accepted just when it is the one drawn. `row` reads the logits on its device:
///
/// - `Best()` gives the first rank of all. It is called first, and `SetScale(scale)` before any of the rest.
/// - `Narrow(measure, range, budget)` shrinks the range to a part in which the measure reaches the budget, and takes
///   what lies before that part off the budget. If the range has too little, it shrinks to its last rank.
/// - `Weigh(last)` gives the mass of the tokens up to that rank.
/// - `Find(last, budget)`, right after that, gives the first index at which their running mass reaches the budget.
/// - `Logit(index)` gives one logit, and `AreProbabilities(numbers, stride)` whether a row of numbers is within 0..1.
template <class Row> MKI_HOST_DEVICE Outcome DrawToken(const DrawCall &call, RowPlace place, int64_t drafted, Row &row)
{
    const auto isBetween = [](float value, float low, float high) { return value >= low && value <= high; };
    const auto drawn = [drafted](int64_t token) { return Outcome{token, token == drafted}; };
    constexpr float kLargest = std::numeric_limits<float>::max();
    const RowSettings settings = call.SettingsOf(place.sequence);
    if (!isBetween(settings.temperature, 0, kLargest)) {
        return call.Failure(Fault::TEMPERATURE, place);
    }
    if (settings.topK < 0) {
        return call.Failure(Fault::TOP_K, place, settings.topK);
    }
    if (!isBetween(settings.topP, 0, 1) || !isBetween(settings.minP, 0, 1)) {
        return call.Failure(isBetween(settings.topP, 0, 1) ? Fault::MIN_P : Fault::TOP_P, place);
    }
    const uint64_t best = row.Best();
    if (const float logit = FloatOfRank(best); !isBetween(logit, -kLargest, kLargest)) {
        return call.Failure(logit < 0 ? Fault::NO_LOGIT : Fault::LOGIT, place, IndexOfRank(best));
    }
    if (settings.temperature == 0 || settings.topK == 1) {
        return drawn(IndexOfRank(best));
    }
    const MassScale scale = MassScale::Of(FloatOfRank(best), settings.temperature, call.massBits);
    row.SetScale(scale);
    const uint64_t last = FindLastKept(call, settings, row, best);
    if (drafted >= 0 && call.draftProbs.IsPresent()) {
        return JudgeDrafted(call, place, drafted, row, scale, last);
    }
    return drawn(FindDrawn(row, last, row.Weigh(last), call.Uniform(place.sequence, place.position)));
}

} // namespace AsdOps::Sampling
