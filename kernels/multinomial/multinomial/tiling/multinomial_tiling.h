#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/row_streams.h"
#include "kernels/common/work_split.h"
#include "mki/export.h"

namespace AsdOps {

/// One pass sums each leaf, a run of weights, and a binary tree of those sums then finds a draw's leaf. The leaves
/// depend on neither the threads nor the batch, so neither do the draws.
struct MultinomialTilingData {
    enum Input : uint8_t { WEIGHTS, RNG };

    int64_t rows = 0;
    int64_t weights = 0; ///< This is for one row.
    int64_t samples = 0; ///< This is for one row.
    bool replacement = true;
    RowStreams streams = {};
    int64_t weightRowStride = 0;
    int64_t weightStride = 0;
    int64_t outRowStride = 0;
    int64_t outStride = 0;

    int64_t leafWeights = 0;
    int64_t leaves = 0;     ///< This is for one row.
    int64_t treeLeaves = 0; ///< The next power of two. Scratch begins with twice as many doubles for each row.
    int64_t drawnAt = 0;    ///< Without replacement, the byte of scratch at which a bit for each weight follows.
    int64_t drawnWords = 0; ///< Each row has this many 32-bit words.

    WorkSplit sumSplit = {};  ///< Tasks divide the leaves of all rows.
    WorkSplit treeSplit = {}; ///< Tasks divide the rows. Without replacement they also draw.
    WorkSplit drawSplit = {}; ///< Tasks divide the samples of all rows.

    LaunchShape sum = {};  ///< A warp for each leaf.
    LaunchShape draw = {}; ///< A block for each row.
};
MKI_FIELDS(MultinomialTilingData, rows, weights, samples, replacement, streams, weightRowStride, weightStride,
           outRowStride, outStride, leafWeights, leaves, treeLeaves, drawnAt, drawnWords, sumSplit, treeSplit,
           drawSplit, sum, draw);

MKI_API Mki::Status MultinomialTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps
