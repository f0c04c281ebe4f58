#pragma once

#include <ATen/core/PhiloxRNGEngine.h>

#include <algorithm>
#include <limits>
#include <span>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::DrawGoldens {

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

/// Returns the index that `uniform` picks. It accepts `actual` if another order of addition, or an error of `doubt` in
/// the running totals, could explain it.
inline int64_t Pick(std::span<const double> weights, std::span<const double> totals, double uniform, int64_t actual,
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

inline RandomStream StreamOf(uint32_t randSeed, const at::Tensor &rng, int64_t row)
{
    if (!rng.defined()) {
        return {.seed = randSeed, .stream = static_cast<uint64_t>(row)};
    }
    const at::Tensor pair = rng.dim() == 1 ? rng : rng[row];
    return {.seed = static_cast<uint64_t>(pair[0].item<int64_t>()),
            .offset = static_cast<uint64_t>(pair[1].item<int64_t>())};
}

} // namespace Mki::Test::DrawGoldens
