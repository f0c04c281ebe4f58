#pragma once

#include <algorithm>

#include "kernels/rope/rope/tiling/rope_tiling.h"

namespace AsdOps::RopeOp {

inline constexpr Mki::DataErrorKind kPositionOutOfRange = {
    Mki::ErrorCode::OUT_OF_RANGE, "RopeOperation: positions[{0}] is {1}, outside {2}..{3} (the rows of cos and sin)"};

/// Where a head has `count` pairs from `pair` on: in two runs of at most `width` elements, of which the second may be
/// empty. Halves have one element of each pair in each run, and neighbours alternate.
struct PairRuns {
    int64_t starts[2];
    int64_t counts[2];

    MKI_HOST_DEVICE static PairRuns Of(bool pairsHalves, int64_t pairs, int64_t pair, int64_t count, int64_t width)
    {
        if (pairsHalves) {
            return {{pair, pairs + pair}, {count, count}};
        }
        const int64_t first = std::min(2 * count, width);
        return {{2 * pair, 2 * pair + first}, {first, 2 * count - first}};
    }
};

Mki::Status RopeOnCpu(const Mki::KernelArgs &args);
Mki::Status RopeOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::RopeOp
