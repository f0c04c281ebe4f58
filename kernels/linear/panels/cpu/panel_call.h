#pragma once

#include <algorithm>

#include "kernels/linear/panels/cpu/tiles.h"

namespace AsdOps::LinearOp {

/// What the tasks of a launch share, and where they find x once it is laid out.
struct PanelCall {
    const LinearPanelsTilingData &tiling;
    const TileSet &tiles;
    LinearOperands operands;
    std::byte *scratch;
    Mki::TensorFormat format;

    /// As `RescueQuantisedSum`.
    float Rescue(int64_t row, int64_t column) const;

    int64_t FirstChunk(int64_t run) const { return run * tiling.cpu.chunksPerRun; }
    int64_t Chunks(int64_t run) const
    {
        return std::min(tiling.cpu.chunksPerRun, tiling.layout.chunks - FirstChunk(run));
    }
    int64_t StripRows(int64_t firstRow) const { return std::min(tiles.rows, tiling.cpu.paddedRows - firstRow); }
    /// x lies run by run, so that the strips of a block are neighbours and share no set of the cache.
    std::byte *Strip(int64_t run, int64_t firstRow) const
    {
        return scratch + (FirstChunk(run) * tiling.cpu.paddedRows + firstRow * Chunks(run)) * tiles.chunkBytesOfX;
    }
};

} // namespace AsdOps::LinearOp
