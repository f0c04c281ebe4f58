#include "kernels/shared/pointwise/cpu/pointwise_driver.h"

#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/common/cpu/prefetch.h"
#include "kernels/shared/pointwise/cpu/joined_rows.h"

namespace AsdOps::Pointwise {
using namespace Mki;
namespace {

// The driver fits one cache line, so that a worker fetches all that the calling thread has just written in a single
// miss.
class alignas(kCacheLineBytes) Driver {
public:
    Driver(const PointwiseTiling &tiling, const Operands &operands, BlockFunction compute)
        : tiling_(tiling), operands_(operands), compute_(compute), inputCount_(tiling.widths.size() - 1)
    {
    }

    void operator()(int64_t task) const
    {
        const WorkSplit &split = tiling_.split;
        const int64_t begin = task * split.itemsPerTask;
        const int64_t end = std::min(begin + split.itemsPerTask, split.items);
        if (tiling_.tile.columns != 0) {
            RunStaged(begin, end);
        } else if (tiling_.nonTemporalStores && !IsInPlace()) { // in place, the line has just been loaded anyway
            RunNonTemporal(begin, end);
        } else if (tiling_.layout.dims.size() > 2 && !IsTiled() && split.itemsPerTask % tiling_.layout.Columns() == 0) {
            RunPlanes(begin, end);
        } else {
            RunDirect(begin, end);
        }
    }

private:
    bool IsTiled() const { return !tiling_.layout.tile.empty(); }
    bool IsInPlace() const { return std::ranges::find(operands_.inputs, operands_.output) != operands_.inputs.end(); }

    void RunDirect(int64_t begin, int64_t end) const
    {
        PointwiseBlock block = BlankBlock();
        const auto compute = [&](const Offsets &first, int64_t rows, int64_t columns) {
            Place(block, first, rows, columns);
            if (rows < kMinRowsToJoin || !ComputeWithJoinedRows(block, tiling_, compute_)) {
                compute_(block);
            }
        };
        if (tiling_.layout.dims.size() == 1 && !IsTiled()) {
            compute(Moved({}, 0, begin), 1, end - begin);
        } else {
            ForEachBlock(tiling_.layout, begin, end, compute);
        }
    }

    // Short rows make small blocks, so each call of the loop takes one more axis. The range is of whole rows.
    void RunPlanes(int64_t begin, int64_t end) const
    {
        const int64_t columns = tiling_.layout.Columns();
        const Layout ofRows = {Extents({tiling_.layout.dims.begin(), tiling_.layout.dims.end() - 1}),
                               tiling_.layout.strides};
        PointwiseBlock block = BlankBlock();
        block.outputPlaneBytes = ofRows.RowStride(0) * tiling_.widths[0];
        for (size_t i = 0; i < inputCount_; ++i) {
            block.inputs[i].planeBytes = ofRows.RowStride(i + 1) * tiling_.widths[i + 1];
        }
        ForEachBlock(ofRows, begin / columns, end / columns, [&](const Offsets &first, int64_t planes, int64_t rows) {
            Place(block, first, rows, columns);
            block.planes = planes;
            compute_(block);
        });
    }

    void RunNonTemporal(int64_t begin, int64_t end) const
    {
        PointwiseBlock block = BlankBlock();
        ForEachBlock(tiling_.layout, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; ++row) {
                Place(block, Moved(first, row, 0), 1, 0);
                const auto gap = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(block.output) % kCacheLineBytes);
                const int64_t head = std::min(columns, gap / tiling_.widths[0]);
                block.columns = head;
                block.nonTemporalStores = false;
                compute_(block);
                if (head < columns) {
                    Place(block, Moved(first, row, head), 1, columns - head);
                    block.nonTemporalStores = true;
                    compute_(block);
                }
            }
        });
        hwy::FlushStream();
    }

    void RunStaged(int64_t begin, int64_t end) const
    {
        const StagingTile &tile = tiling_.tile;
        ForEachBlock(tiling_.layout, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; row += tile.rows) {
                for (int64_t column = 0; column < columns; column += tile.columns) {
                    RunTile(Moved(first, row, column), std::min(tile.rows, rows - row),
                            std::min(tile.columns, columns - column));
                }
            }
        });
    }

    PointwiseBlock BlankBlock() const
    {
        const Layout &layout = tiling_.layout;
        PointwiseBlock block; // not zeroed, which takes longer than a small call's arithmetic; `Place` sets the rest
        block.planes = 1;
        block.settings = &tiling_.settings;
        block.outputPlaneBytes = 0;
        block.nonTemporalStores = false;
        block.outputRowBytes = layout.RowStride(0) * tiling_.widths[0];
        for (size_t i = 0; i < inputCount_; ++i) {
            block.inputs[i].rowBytes = layout.RowStride(i + 1) * tiling_.widths[i + 1];
            block.inputs[i].repeats = layout.ColumnStride(i + 1) == 0;
        }
        return block;
    }

    void Place(PointwiseBlock &block, const Offsets &first, int64_t rows, int64_t columns) const
    {
        block.rows = rows;
        block.columns = columns;
        block.output = static_cast<std::byte *>(operands_.output) + first[0] * tiling_.widths[0];
        for (size_t i = 0; i < inputCount_; ++i) {
            const void *data = operands_.inputs[i] != nullptr ? operands_.inputs[i] : &tiling_.constant;
            block.inputs[i].data = static_cast<const std::byte *>(data) + first[i + 1] * tiling_.widths[i + 1];
        }
    }

    Offsets Moved(Offsets offsets, int64_t rows, int64_t columns) const
    {
        for (size_t operand = 0; operand <= inputCount_; ++operand) {
            offsets[operand] +=
                rows * tiling_.layout.RowStride(operand) + columns * tiling_.layout.ColumnStride(operand);
        }
        return offsets;
    }

    TileStrides StridesOf(size_t operand) const
    {
        return {tiling_.layout.RowStride(operand), tiling_.layout.ColumnStride(operand)};
    }

    // Each column of a transposed input is read sequentially, but there are more columns than the hardware prefetcher
    // can follow.
    void PrefetchTileBelow(const std::byte *corner, TileStrides strides, int64_t columns, int64_t width) const
    {
        constexpr int64_t kMinBytes = int64_t{1} << 20;
        const int64_t run = tiling_.tile.rows * width;
        if (strides.row != 1 || strides.column <= tiling_.tile.rows || tiling_.split.items * width < kMinBytes) {
            return;
        }
        for (int64_t column = 0; column < columns; ++column) {
            for (int64_t at = run; at < 2 * run; at += kCacheLineBytes) {
                Prefetch<Cache::L2>(corner, column * strides.column * width + at + kCacheLineBytes - 1);
            }
        }
    }

    [[gnu::noinline]] void RunTile(const Offsets &first, int64_t rows, int64_t columns) const
    {
        alignas(kCacheLineBytes) std::byte buffers[StagingTile::kMaxBytes + kMaxOperands * kCacheLineBytes];
        std::byte *buffer = buffers;
        const TileStrides packed = {columns, 1};
        PointwiseBlock block = BlankBlock();
        Place(block, first, rows, columns);
        for (size_t i = 0; i < inputCount_; ++i) {
            PointwiseBlock::Input &input = block.inputs[i];
            if (const TileStrides strides = StridesOf(i + 1); !input.repeats && strides.column != 1) {
                PrefetchTileBelow(input.data, strides, columns, tiling_.widths[i + 1]);
                CopyTile(buffer, packed, input.data, strides, rows, columns, tiling_.widths[i + 1]);
                input = {buffer, columns * tiling_.widths[i + 1], false};
                buffer += RoundUp(rows * input.rowBytes, kCacheLineBytes);
            }
        }
        if (StridesOf(0).column == 1) {
            compute_(block);
            return;
        }
        std::byte *output = std::exchange(block.output, buffer);
        block.outputRowBytes = columns * tiling_.widths[0];
        compute_(block);
        CopyTile(output, StridesOf(0), buffer, packed, rows, columns, tiling_.widths[0]);
    }

    const PointwiseTiling &tiling_;
    Operands operands_;
    BlockFunction compute_;
    size_t inputCount_;
};

} // namespace

void RunPointwise(const KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands,
                  BlockFunction compute)
{
    args.ParallelFor(tiling.split.tasks, Driver(tiling, operands, compute));
}

} // namespace AsdOps::Pointwise
