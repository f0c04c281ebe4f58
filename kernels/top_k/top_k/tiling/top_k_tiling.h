#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/lines.h"
#include "kernels/common/work_split.h"

namespace AsdOps::TopKOp {

enum Input : uint8_t { X };

/// Both families order the ranks of kernels/common/order.h, so the result is the same however the work is shared.
///
/// - `filter`: a buffer collects the elements that beat the k-th best so far, and is cut back to k when it is full.
///   Soon hardly any element passes. Few long lines are cut into pieces, each of which leaves k candidates; an item is
///   numbered `line * pieces.count + piece`.
/// - `sort`: every element is a candidate.
struct TopKTilingData {
    /// The elements that a worker filters between two looks at its buffer.
    static constexpr int64_t kCpuStep = 64;
    static constexpr int64_t kGpuStep = 1024;

    Lines lines = {}; ///< Of x, the values and the indices.
    int64_t k = 0;
    bool largest = true;
    bool filters = false;
    Pieces pieces = {};
    int64_t candidates = 0; ///< A line has this many candidates.

    /// A CPU's scratch has a buffer of this many ranks for each task or, if lines are cut, for each item.
    int64_t capacity = 0;
    int64_t bufferStride = 0; ///< In ranks, from one such buffer to the next.
    WorkSplit split = {};

    /// A GPU's scratch has the candidates of all lines, and as many again if it has to merge. One that is left with a
    /// single piece or run writes the results at once, and launches nothing more.
    LaunchShape filter = {};
    int64_t run = 0; ///< The candidates that a block sorts.
    LaunchShape sort = {};
    LaunchShape merge = {};
    LaunchShape write = {};
};
MKI_FIELDS(TopKTilingData, lines, k, largest, filters, pieces, candidates, capacity, bufferStride, split, filter, run,
           sort, merge, write);

Mki::Verdict CheckFilterTopK(const Mki::LaunchParam &launch);

Mki::Status FilterTopKTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status SortTopKTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::TopKOp
