#pragma once

#include <algorithm>

#include "kernels/rope/rope/tiling/rope_tiling.h"

namespace AsdOps::RopeOp {

inline constexpr Mki::DataErrorKind kPositionOutOfRange = {
    Mki::ErrorCode::OUT_OF_RANGE, "RopeOperation: positions[{0}] is {1}, outside {2}..{3} (the rows of cos and sin)"};

/// Locates `count` pairs of a head, from `pair` on, as two runs of at most `width` elements. The second may be empty.
/// With halves (GPT-NeoX style), each run has one element of each pair. With interleaved pairs (GPT-J style), the
/// elements alternate.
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
