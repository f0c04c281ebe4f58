#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/mat_mul/blocks.h"

namespace AsdOps::MatMulOp {

/// The tiling of the packed GEMM. Both factors are widened to float32 a part at a time, into cache or shared memory,
/// and multiplied from there in register blocks.
struct MatMulPackedTilingData {
    /// A GPU block has this many threads each way, and a thread has one or two packets of four sums each way.
    static constexpr int kThreadsPerSide = 16;
    static constexpr int kThreads = kThreadsPerSide * kThreadsPerSide;
    static constexpr int kPacket = 4;
    static constexpr int kSmallTile = kThreadsPerSide * kPacket;
    static constexpr int kLargeTile = 2 * kSmallTile;

    /// The terms that a GPU block takes at a time, so that each thread loads one packet of each factor.
    static constexpr int StepOf(int tile) { return kThreads * kPacket / tile; }
    /// The floats of one factor for one step. The padding puts the rows in different banks.
    static constexpr int StageOf(int tile) { return StepOf(tile) * (tile + kPacket); }

    MatrixProduct product = {};

    /// A CPU task's scratch has the panels of one K block, a band of the left factor, then the sums that are kept
    /// between K blocks.
    BlockSplit split = {};
    int64_t panelFloats = 0;
    int64_t bandRows = 0; ///< This many rows of the left factor are packed together.

    /// Shared memory has the totals of a tile, then two stages of each factor.
    BlockGrid tile = {};
    int64_t tiles = 0;
    LaunchShape launch = {};
};
MKI_FIELDS(MatMulPackedTilingData, product, split, panelFloats, bandRows, tile, tiles, launch);

Mki::Status MatMulPackedTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::MatMulOp
