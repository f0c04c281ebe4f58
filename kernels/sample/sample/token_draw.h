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
#include "kernels/sample/sample/tiling/sample_tiling.h"
#include "mki/data_error.h"

namespace AsdOps::SampleOp {

/// Numbers the entries of `kSampleErrors`.
enum class SampleFault : uint8_t { LOGIT, NO_LOGIT, TEMPERATURE, TOP_K, TOP_P, MIN_P };

inline constexpr Mki::DataErrorKind kSampleErrors[] = {
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: logit {1} of row {0} is NaN or +inf"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: every logit of row {0} is -inf"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: temperature[{0}] is negative, NaN or infinite"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: topK[{0}] is {1}, needs 0 (for all tokens) or more"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: topP[{0}] is outside 0..1"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: minP[{0}] is outside 0..1"},
};

/// The memory of a launch, but for the logits and the scratch.
struct SampleMemory {
    const float *temperature;
    const void *topK;
    const float *topP;
    const float *minP;
    const int64_t *rng;
    int64_t *out;
    const Mki::DataErrorKind *errors = kSampleErrors; ///< GPU code cannot take the address of a host variable.

    static SampleMemory Of(const Mki::KernelArgs &args)
    {
        return {args.In<float>(TEMPERATURE), args.In(TOP_K),        args.In<float>(TOP_P),
                args.In<float>(MIN_P),       args.In<int64_t>(RNG), args.Out<int64_t>(0)};
    }
};

struct RowSettings {
    float temperature = 1;
    int64_t topK = 0;
    float topP = 1;
    float minP = 0;

    MKI_HOST_DEVICE static RowSettings Of(const SampleTilingData &tiling, const SampleMemory &memory, int64_t row)
    {
        const auto read = [&](auto &setting, const auto *given, size_t input) {
            setting = given != nullptr ? given[row * tiling.rowStrides[input]] : setting;
        };
        RowSettings settings;
        read(settings.temperature, memory.temperature, TEMPERATURE);
        read(settings.topP, memory.topP, TOP_P);
        read(settings.minP, memory.minP, MIN_P);
        if (tiling.isTopKInt64) {
            read(settings.topK, static_cast<const int64_t *>(memory.topK), TOP_K);
        } else {
            read(settings.topK, static_cast<const int32_t *>(memory.topK), TOP_K);
        }
        return settings;
    }
};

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

    MKI_HOST_DEVICE static MassScale Of(float best, float temperature, int32_t massBits)
    {
        // At a huge temperature a token has mass even if the difference of the whole logits overflows.
        const float shrink = temperature > 1 ? 0.5F : 1;
        return {shrink, best * shrink, temperature * shrink, static_cast<float>(uint64_t{1} << massBits)};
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
MKI_HOST_DEVICE uint64_t FindLastKept(const SampleTilingData &tiling, const RowSettings &settings, Row &row,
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

/// A row's token, or −1 and why.
struct DrawnToken {
    int64_t token = -1;
    Mki::DataError error = {};
};

/// `row` reads the logits of row `number` on its device:
///
/// - `Best()` gives the first rank of all. It is called first, and `SetScale(scale)` before any of the rest.
/// - `Narrow(measure, range, budget)` shrinks the range to a part in which the measure reaches the budget, and takes
///   what lies before that part off the budget. If the range has too little, it shrinks to its last rank.
/// - `Weigh(last)` gives the mass of the tokens up to that rank.
/// - `Find(last, budget)`, right after that, gives the first index at which their running mass reaches the budget.
template <class Row>
MKI_HOST_DEVICE DrawnToken DrawToken(const SampleTilingData &tiling, const SampleMemory &memory, int64_t number,
                                     Row &row)
{
    const auto fail = [&](SampleFault fault, int64_t value = 0) {
        return DrawnToken{.error = {memory.errors + static_cast<int>(fault), {number, value}}};
    };
    const auto isBetween = [](float value, float low, float high) { return value >= low && value <= high; };
    constexpr float kLargest = std::numeric_limits<float>::max();
    const RowSettings settings = RowSettings::Of(tiling, memory, number);
    if (!isBetween(settings.temperature, 0, kLargest)) {
        return fail(SampleFault::TEMPERATURE);
    }
    if (settings.topK < 0) {
        return fail(SampleFault::TOP_K, settings.topK);
    }
    if (!isBetween(settings.topP, 0, 1) || !isBetween(settings.minP, 0, 1)) {
        return fail(isBetween(settings.topP, 0, 1) ? SampleFault::MIN_P : SampleFault::TOP_P);
    }
    const uint64_t best = row.Best();
    if (const float logit = FloatOfRank(best); !isBetween(logit, -kLargest, kLargest)) {
        return fail(logit < 0 ? SampleFault::NO_LOGIT : SampleFault::LOGIT, IndexOfRank(best));
    }
    if (settings.temperature == 0 || settings.topK == 1) {
        return {IndexOfRank(best)};
    }
    row.SetScale(MassScale::Of(FloatOfRank(best), settings.temperature, tiling.massBits));
    const uint64_t last = FindLastKept(tiling, settings, row, best);
    const uint64_t total = row.Weigh(last);
    const double uniform = tiling.streams.OfRow(memory.rng, number).Uniform(0);
    return {row.Find(last, std::min(static_cast<uint64_t>(uniform * static_cast<double>(total)) + 1, total))};
}

} // namespace AsdOps::SampleOp
