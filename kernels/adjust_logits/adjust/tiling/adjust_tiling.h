#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/scratch.h"
#include "kernels/common/work_split.h"

namespace AsdOps::AdjustLogitsOp {

enum Input : uint8_t {
    LOGITS,
    TOKENS,
    LENGTHS,
    PROMPT_LENGTHS,
    REPETITION,
    FREQUENCY,
    PRESENCE,
    BIAS_IDS,
    BIAS_VALUES,
    BITMASK
};

inline constexpr int64_t kWordBits = 32;
/// Occurrences are counted in 32 bits, from 1.
inline constexpr int64_t kMaxIdsOfRow = INT32_MAX - 1;

/// Each CPU task or GPU block has a 32-bit counter for every token of the vocabulary in the scratch. It sets only those
/// that a row names, so nothing as long as the row is ever cleared.
struct AdjustTilingData {
    int64_t rows = 0;
    int64_t vocabulary = 0;
    int64_t history = 0;     ///< L
    int64_t biases = 0;      ///< m
    WorkSplit split = {};    ///< CPU tasks divide the rows.
    LaunchShape launch = {}; ///< A block takes a row.

    /// A CPU task has one more counter, for the id −1.
    int64_t CountersPerTask() const { return vocabulary + 1 + kTaskGapBytes / int64_t{sizeof(int32_t)}; }
};
MKI_FIELDS(AdjustTilingData, rows, vocabulary, history, biases, split, launch);

Mki::Status AdjustTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
/// These change the output, which holds the logits already.
Mki::Status AdjustOnCpu(const Mki::KernelArgs &args);
Mki::Status AdjustOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::AdjustLogitsOp
