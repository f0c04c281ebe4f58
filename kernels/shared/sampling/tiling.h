#pragma once

#include "kernels/common/row_streams.h"
#include "kernels/common/teams.h"
#include "kernels/common/work_split.h"

namespace AsdOps::Sampling {

// Sample and VerifyDraft are one problem. A sequence has a row of logits for each position, and Sample's have one
// position and no draft.

inline constexpr size_t kLogitsInput = 0;
enum DraftInput : uint8_t { DRAFT = 1, DRAFT_LENGTHS, DRAFT_PROBS };
/// The last inputs of both operations, counted from the first of them.
enum Setting : uint8_t { TEMPERATURE, TOP_K, TOP_P, MIN_P, RNG };
inline constexpr size_t kSampleSettings = 1;
inline constexpr size_t kVerifySettings = 4;

/// One pass finds the best logit of each leaf, a run of tokens. All later ones skip the leaves that the settings have
/// cut off, which is nearly all of them. kernels/shared/sampling/token_draw.h has those steps.
struct DrawTilingData {
    static constexpr int64_t kCpuLeafTokens = 128;
    static constexpr int64_t kGpuLeafTokens = 256;
    static constexpr int32_t kGpuMaxThreads = 512;
    static constexpr int32_t kGpuBinsPerThread = 4;
    static constexpr int32_t kGpuBinBytes = 12;

    bool verifies = false;
    int64_t sequences = 0;
    int64_t positions = 0; ///< Of one sequence.
    int64_t tokens = 0;    ///< Of one row.
    RowStreams streams = {};

    int64_t leaves = 0; ///< This is for one row.
    /// Weights are added as integers, in any order. The best token has 2 to this power, and a row's sum fits 63 bits.
    int32_t massBits = 0;

    /// Scratch has two 64-bit words for each leaf: of each task on a CPU, and of each row on a GPU. A GPU that
    /// verifies also keeps each row's outcome there.
    int64_t outcomesAt = 0;
    WorkSplit split = {};    ///< Tasks divide the sequences.
    Teams leafTeams = {};    ///< A warp for each leaf.
    LaunchShape draw = {};   ///< A block for each row, of a power of two threads.
    LaunchShape accept = {}; ///< A thread for each sequence.
};
MKI_FIELDS(DrawTilingData, verifies, sequences, positions, tokens, streams, leaves, massBits, outcomesAt, split,
           leafTeams, draw, accept);

/// Checks the length of a row, and the settings from input `firstSetting` on.
Mki::Status CheckDrawInputs(const Mki::LaunchParam &launch, size_t firstSetting);

Mki::Status DrawTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status DrawOnCpu(const Mki::KernelArgs &args);
Mki::Status DrawOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::Sampling
