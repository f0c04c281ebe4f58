#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/reduce/reduce/tiling/reduce_tiling.h"

namespace AsdOps::ReduceOp {

/// One run of the terms of several outputs. Strides are in elements.
struct TermBlock {
    const std::byte *data;
    int64_t outputs;
    int64_t outputStride;
    int64_t terms;
    int64_t termStride;
    int64_t position; ///< This is the first term's position.
};

/// Two arrays of a reducer's lanes, with a partial result for each output.
struct PartialArrays {
    std::byte *values;
    std::byte *extras;
};

/// The vector loops of one reducer and dtype. All arrays but `later` have room for whole vectors.
struct ReduceLoops {
    /// `takeOuter` merges this many terms with each other first.
    static constexpr int64_t kTermsPerGroup = 4;

    int64_t laneBytes;
    bool hasExtra;
    void (*clear)(PartialArrays partials, int64_t count);
    /// Replaces the partials. The terms have no gaps.
    void (*takeInner)(const ReduceTilingData &, const TermBlock &, PartialArrays partials);
    /// Merges into the partials. The outputs have no gaps.
    void (*takeOuter)(const ReduceTilingData &, const TermBlock &, PartialArrays partials);
    void (*merge)(PartialArrays partials, PartialArrays later, int64_t count);
    void (*finish)(const ReduceTilingData &, PartialArrays partials, int64_t count, std::byte *out);
};

/// Shares a reduction among threads and cuts it into blocks.
void RunReduce(const Mki::KernelArgs &args, const ReduceLoops &loops);

} // namespace AsdOps::ReduceOp
