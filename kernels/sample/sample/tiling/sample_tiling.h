#pragma once

#include "kernels/common/row_streams.h"
#include "kernels/common/teams.h"
#include "kernels/common/work_split.h"

namespace AsdOps::SampleOp {

enum Input : uint8_t { LOGITS, TEMPERATURE, TOP_K, TOP_P, MIN_P, RNG };

/// One pass finds the best logit of each leaf, a run of tokens. All later ones skip the leaves that the settings have
/// cut off, which is nearly all of them. kernels/sample/sample/token_draw.h has those steps.
struct SampleTilingData {
    static constexpr int64_t kCpuLeafTokens = 128;
    static constexpr int64_t kGpuLeafTokens = 256;
    static constexpr int32_t kGpuMaxThreads = 512;
    static constexpr int32_t kGpuBinsPerThread = 4;
    static constexpr int32_t kGpuBinBytes = 12;

    int64_t rows = 0;
    int64_t tokens = 0;      ///< This is for one row.
    Extents rowStrides = {}; ///< Of each input before `rng`.
    int64_t tokenStride = 0;
    int64_t outStride = 0;
    bool isTopKInt64 = false;
    RowStreams streams = {};

    int64_t leaves = 0; ///< This is for one row.
    /// Weights are added as integers, in any order. The best token has 2 to this power, and a row's sum fits 63 bits.
    int32_t massBits = 0;

    /// Scratch has two 64-bit words for each leaf: of each task on a CPU, and of each row on a GPU.
    WorkSplit split = {};  ///< Tasks divide the rows.
    Teams leafTeams = {};  ///< A warp for each leaf.
    LaunchShape draw = {}; ///< A block for each row, of a power of two threads.
};
MKI_FIELDS(SampleTilingData, rows, tokens, rowStrides, tokenStride, outStride, isTopKInt64, streams, leaves, massBits,
           split, leafTeams, draw);

Mki::Status SampleTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::SampleOp
