#pragma once

// Between the walk over the panels and the register tiles, which are compiled for more instruction sets than it is.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/linear/panels/tiling/panels_tiling.h"

namespace AsdOps::LinearOp {

/// The terms of one row of x that lie in one run.
struct RunOfX {
    const void *from = nullptr;
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_UNDEFINED;
    int64_t stride = 0;
    int64_t terms = 0; ///< Those that exist. Zeros fill the rest of the chunks.
    int64_t chunks = 0;
    std::byte *to = nullptr;
    int64_t chunkStride = 0; ///< In bytes.
};

/// One run of the sums of a tile.
struct Tile {
    const std::byte *x = nullptr; ///< A chunk of each of its rows, then the next chunk.
    int64_t chunks = 0;
    const std::byte *weights = nullptr; ///< Where the run starts in panel 0.
    const std::byte *scales = nullptr;
    int64_t panelBytes = 0;
    int64_t chunksPerGroup = 0;
    int64_t chunksOfFirstGroup = 0;
    int64_t column = 0;
    int64_t lastColumn = 0; ///< Vectors past the one that holds it repeat that one.

    /// What the next tile reads, in bytes past what this one reads. With many rows, each chunk fetches `prefetchStep`
    /// bytes from there.
    int64_t prefetchOffset = 0;
    int64_t prefetchStep = 0;
    int64_t scalePrefetchOffset = 0;

    float *sums = nullptr; ///< Receives the rows, with no gaps.
};

/// The functions for one kind of weight, one shape of tile and one instruction set.
struct TileSet {
    int64_t rows = 0; ///< The most.
    int64_t columns = 0;
    int64_t termsPerChunk = 0;
    int64_t chunkBytesOfX = 0;
    void (*layOut)(const RunOfX &) = nullptr;
    /// By half the rows, rounded down.
    std::array<void (*)(const Tile &), CpuPanelWalk::kTall.rows / 2 + 1> multiply = {};
};

const TileSet &FloatTiles(Mki::TensorDType weight, Mki::TensorDType x, RegisterTile size);
const TileSet &QuantisedTiles(Mki::TensorFormat weight, RegisterTile size);

} // namespace AsdOps::LinearOp
