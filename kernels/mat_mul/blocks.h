#pragma once

// Cutting the output into tiles for CPU threads or GPU blocks. Each `OutputBlock` is one tile.

#include <cstddef>
#include <cstdint>

#include "kernels/common/work_split.h"
#include "kernels/shared/gemm/operands.h"

namespace AsdOps::MatMulOp {
using namespace Gemm;

/// A GPU block takes several blocks of the output where there are more than this.
inline constexpr int64_t kMaxGpuBlocks = int64_t{1} << 20;

/// A part of one product's output.
struct OutputBlock {
    Offsets matrices = {};
    int64_t row = 0;
    int64_t column = 0;
    int64_t rows = 0;
    int64_t columns = 0;
};

/// The output, cut into blocks that are numbered by batch, then row, then column.
struct BlockGrid {
    int64_t rows = 1; ///< These are the extents of one tile.
    int64_t columns = 1;

    int64_t Count(const MatrixProduct &product) const
    {
        return product.batch.Count() * CeilDiv(product.rows, rows) * CeilDiv(product.columns, columns);
    }

    MKI_HOST_DEVICE OutputBlock Block(const MatrixProduct &product, int64_t index) const
    {
        const int64_t across = CeilDiv(product.columns, columns);
        const int64_t down = CeilDiv(product.rows, rows);
        OutputBlock block = {product.BatchOffsets(index / across / down), index / across % down * rows,
                             index % across * columns};
        block.rows = product.rows - block.row < rows ? product.rows - block.row : rows;
        block.columns = product.columns - block.column < columns ? product.columns - block.column : columns;
        return block;
    }
};
MKI_FIELDS(BlockGrid, rows, columns);

/// How CPU threads share a product. Each sum belongs to one task, so its bits do not depend on their number.
struct BlockSplit {
    BlockGrid grid = {};
    WorkSplit blocks = {};
    int64_t scratchPerTask = 0; ///< In bytes.

    /// Chooses the largest tiles, of whole `unit`s and up to `limit`, that keep busy as many threads as the product is
    /// worth. If the call asks for a tile, it gets the nearest that those two allow, and `info` records it.
    static BlockSplit Of(const Mki::LaunchParam &launch, const MatrixProduct &product, BlockGrid unit, BlockGrid limit,
                         Mki::KernelInfo &info);

    Mki::Status ReserveScratch(Mki::KernelInfo &info, int64_t bytesPerTask);

    /// Calls `run(block, scratch)` for each block. A task's scratch starts on a cache line.
    void ForEachBlock(const Mki::KernelArgs &args, const MatrixProduct &product,
                      Mki::FunctionRef<void(const OutputBlock &, std::byte *)> run) const;
};
MKI_FIELDS(BlockSplit, grid, blocks, scratchPerTask);

} // namespace AsdOps::MatMulOp
