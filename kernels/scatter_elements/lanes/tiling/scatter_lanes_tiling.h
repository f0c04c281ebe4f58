#pragma once

#include "kernels/common/work_split.h"
#include "kernels/scatter_elements/scatter_call.h"

namespace AsdOps::ScatterElementsOp {

/// A CPU thread owns whole lanes, and makes their updates in order. It takes a strip of neighbouring lanes at a time.
struct ScatterLanesTilingData {
    enum Operand : uint8_t { Y, INDICES, UPDATES };

    static constexpr int64_t kMaxSharingLanes = 1024;

    Layout lanes = {};
    ScatterAxis axis = {};
    ValueCheck indices = {};
    bool adds = false;
    bool runsAlongAxis = false; ///< Whether the inner loop goes along a lane, or across the strip.
    bool sharesIndices = false; ///< Whether all lanes of a strip have the same indices, as when those are expanded.
    int64_t lanesPerStrip = 0;
    /// Adding floats takes this many 8-byte words: a sum for each element of a strip of y or, where lanes share
    /// indices, one list of updates for each element of a lane.
    int64_t scratchWordsPerTask = 0;
    bool widensAll = false; ///< Whether a whole strip goes through the sums, or only the elements that are named.
    /// Whether all of y is widened, so that the sums start from x and nothing is copied first.
    bool readsX = false;
    WorkSplit split = {};
};
MKI_FIELDS(ScatterLanesTilingData, lanes, axis, indices, adds, runsAlongAxis, sharesIndices, lanesPerStrip,
           scratchWordsPerTask, widensAll, readsX, split);

Mki::Status ScatterLanesTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status UpdateLanesOnCpu(const Mki::KernelArgs &args);

} // namespace AsdOps::ScatterElementsOp
