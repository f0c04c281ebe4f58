#pragma once

#include <algorithm>

#include "kernels/linear/panels/cpu/micro_kernels.h"

namespace AsdOps::LinearOp {

/// What the tasks of a launch share, and where they find x once it is laid out.
struct PanelCall {
    const LinearPanelsTilingData &tiling;
    const MicroKernelSet &microKernels;
    LinearOperands operands;
    std::byte *scratch;

    /// Computes one element of y again, with `RescueQuantisedSum`.
    float Rescue(int64_t row, int64_t column) const;

    int64_t FirstChunk(int64_t blockOfK) const { return blockOfK * tiling.cpu.chunksPerKBlock; }
    int64_t Chunks(int64_t blockOfK) const
    {
        return std::min(tiling.cpu.chunksPerKBlock, tiling.layout.chunks - FirstChunk(blockOfK));
    }
    int64_t StripRows(int64_t firstRow) const { return std::min(microKernels.rows, tiling.cpu.paddedRows - firstRow); }
    /// x is laid out by K block, so that the strips of a cache block are neighbours and share no cache set.
    std::byte *Strip(int64_t blockOfK, int64_t firstRow) const
    {
        return scratch + (FirstChunk(blockOfK) * tiling.cpu.paddedRows + firstRow * Chunks(blockOfK)) *
                             microKernels.chunkBytesOfX;
    }
};

} // namespace AsdOps::LinearOp
