#pragma once

#include "kernels/common/packet_walk.h"
#include "kernels/common/value_check.h"
#include "kernels/common/work_split.h"

namespace AsdOps::EmbeddingBackwardOp {

enum Input : uint8_t { GRAD, INDICES };

/// Both devices first sort the positions by their index, so that each row of the table is summed by one worker, in the
/// order of its positions, with no atomics.
struct EmbeddingBackwardTilingData {
    /// This many terms are added in float32. Longer sums carry on in float64, and so lose no more than a short one.
    static constexpr int64_t kTermsPerPartialSum = 8;
    /// The keys that a GPU block sorts in shared memory, at most.
    static constexpr int64_t kSortedPerBlock = 4096;

    int64_t rows = 0; ///< The embedding table has this many rows.
    int64_t columns = 0;
    int64_t paddingRow = -1;
    bool scales = false;
    FlatView gradRows = {};
    int64_t gradColumnStride = 0;
    int64_t outRowStride = 0;
    int64_t outColumnStride = 0;
    ValueCheck indices = {};

    /// Scratch is int64. It begins with `rows` + 2 starts, and row r has terms `starts[r]` to `starts[r + 1]` - 1.
    /// A GPU has two buffers of terms, to merge from one into the other.
    int64_t termsAt = 0;

    /// On a CPU, the items are the rows written and the terms read.
    WorkSplit split = {};
    bool nonTemporalStores = false;

    LaunchShape sort = {};
    LaunchShape findStarts = {};
    PacketWalk sum = {};
};
MKI_FIELDS(EmbeddingBackwardTilingData, rows, columns, paddingRow, scales, gradRows, gradColumnStride, outRowStride,
           outColumnStride, indices, termsAt, split, nonTemporalStores, sort, findStarts, sum);

Mki::Status EmbeddingBackwardTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::EmbeddingBackwardOp
