#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/mat_mul/blocks.h"

namespace AsdOps::MatMulOp {

/// The tiling of a GEMV. With few rows, or few columns once the product is transposed, the time goes into reading the
/// other factor. That factor is therefore read once, in place and in memory order.
struct MatMulFewRowsTilingData {
    static constexpr int64_t kMaxRows = 8;
    /// The rows that are multiplied together.
    static constexpr int kRowsAtOnce = 4;
    /// Without `takesDots`, this many GPU threads share a row of `right`, and the block's others take other rows.
    static constexpr int kThreadsAcross = 4;
    static constexpr int kMaxThreads = 256;

    MatrixProduct product = {};
    /// Whether the terms of a sum are neighbours in both factors. Otherwise the rows of `right` are scaled and added.
    bool takesDots = false;

    /// Without `takesDots`, a CPU task's scratch has a tile's sums for one K block, then the sums that are kept between
    /// K blocks.
    BlockSplit split = {};

    /// A warp computes this tile with `takesDots`, and a GPU block does without.
    BlockGrid tile = {};
    int64_t tiles = 0;
    LaunchShape launch = {};
};
MKI_FIELDS(MatMulFewRowsTilingData, product, takesDots, split, tile, tiles, launch);

Mki::Verdict CheckMatMulFewRows(const Mki::LaunchParam &launch);
Mki::Status MatMulFewRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::MatMulOp
