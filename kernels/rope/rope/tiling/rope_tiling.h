#pragma once

#include "kernels/common/teams.h"
#include "kernels/common/value_check.h"
#include "kernels/common/work_split.h"

namespace AsdOps::RopeOp {

/// The outputs are numbered like the first two.
enum Input : uint8_t { Q, K, COS, SIN, POSITIONS };

/// q or k, and its output.
struct RopeHeads {
    int64_t count = 0; ///< A token has this many heads.
    Extents fromStrides = {};
    Extents toStrides = {};
};
MKI_FIELDS(RopeHeads, count, fromStrides, toStrides);

struct RopeTilingData {
    int64_t headSize = 0;
    int64_t pairs = 0; ///< Rope rotates this many pairs of each head.
    bool pairsHalves = false;
    RopeHeads q = {};
    RopeHeads k = {};
    Extents cosStrides = {};
    Extents sinStrides = {};
    ValueCheck positions = {};
    WorkSplit split = {}; ///< Tasks divide the tokens.
    Teams teams = {};     ///< A team takes one head of one token.
};
MKI_FIELDS(RopeTilingData, headSize, pairs, pairsHalves, q, k, cosStrides, sinStrides, positions, split, teams);

Mki::Status RopeTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::RopeOp
