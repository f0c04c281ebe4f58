#include "kernels/shared/rows/cpu/row_driver.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/cpu/copy_tile.h"

namespace AsdOps::Rows {
using namespace Mki;
namespace {

enum class Direction : uint8_t { TO_TILE, FROM_TILE };

class RowTask {
public:
    RowTask(const KernelArgs &args, const RowOperands &operands, RowBlockFunction compute, int64_t task)
        : rows_(args.Tiling<RowTiling>().rows), cpu_(args.Tiling<RowTiling>().cpu), operands_(operands),
          compute_(compute), scratch_(args.run.scratch.data())
    {
        if (cpu_.taskBytes != 0) {
            scratch_ += -reinterpret_cast<uintptr_t>(scratch_) % kCacheLineBytes + task * cpu_.taskBytes;
        }
        // In place, the line has just been loaded, so non-temporal stores would save nothing.
        const bool nonTemporalStores =
            cpu_.nonTemporalStores && std::ranges::count(operands.data, operands.data[ROW_Y]) == 1;
        block_ = {.args = &args,
                  .tiling = &cpu_,
                  .rows = 0,
                  .length = rows_.length,
                  .operands = operands,
                  .rowStrides = {},
                  .floats = reinterpret_cast<float *>(scratch_ + cpu_.floatsAt),
                  .partials = scratch_ + cpu_.partialsAt,
                  .nonTemporalStores = nonTemporalStores};
    }

    void Run(int64_t begin, int64_t end)
    {
        StageSharedRows();
        const Layout &starts = rows_.starts;
        ForEachBlock(starts, begin, end, [&](const Offsets &first, int64_t runs, int64_t count) {
            for (int64_t run = 0; run < runs; ++run) {
                for (int64_t row = 0; row < count; row += cpu_.tileRows) {
                    Offsets offsets = first;
                    for (size_t operand = 0; operand < kMaxOperands; ++operand) {
                        offsets[operand] += run * starts.RowStride(operand) + row * starts.ColumnStride(operand);
                    }
                    RunTile(offsets, std::min(cpu_.tileRows, count - row));
                }
            }
        });
        if (block_.nonTemporalStores) {
            hwy::FlushStream();
        }
    }

private:
    bool IsStaged(size_t operand) const { return (cpu_.staged >> operand & 1U) != 0; }

    void StageSharedRows()
    {
        for (const size_t operand : {ROW_WEIGHT, ROW_BIAS}) {
            if (IsStaged(operand)) {
                const auto fromEnd = static_cast<int64_t>(kRowOperands - operand);
                std::byte *row = scratch_ + cpu_.floatsAt - fromEnd * rows_.length * rows_.width;
                Copy(Direction::TO_TILE, operand, operands_.data[operand], 0, row, {0, 1}, 1);
                block_.operands.data[operand] = row;
            }
        }
    }

    void RunTile(const Offsets &offsets, int64_t count)
    {
        const TileStrides inTile = cpu_.interleaves ? TileStrides{1, cpu_.tileRows} : TileStrides{rows_.length, 1};
        const auto inTensor = [&](size_t operand) { return operands_.data[operand] + offsets[operand] * rows_.width; };
        const auto copy = [&](Direction direction, size_t operand) {
            if (IsStaged(operand)) {
                Copy(direction, operand, inTensor(operand), rows_.starts.ColumnStride(operand),
                     block_.operands.data[operand], inTile, count);
            }
        };
        block_.rows = count;
        for (size_t operand = 0; operand < kMaxOperands && rows_.Has(operand); ++operand) {
            // Formulas work in place, so an output shares the tile of its input.
            block_.operands.data[operand] =
                IsStaged(operand) ? scratch_ + operand / 2 * cpu_.tileBytes : inTensor(operand);
            block_.rowStrides[operand] = IsStaged(operand) ? inTile.row : rows_.starts.ColumnStride(operand);
        }
        if (cpu_.interleaves && count % CpuRowTiling::kLaneGroup != 0) {
            // Spare lanes are computed too, and stale bits in them could be subnormals or trigger a rescue path.
            std::memset(scratch_, 0, (rows_.Has(ROW_SUM) ? 2 : 1) * cpu_.tileBytes);
        }
        copy(Direction::TO_TILE, ROW_X);
        copy(Direction::TO_TILE, ROW_RESIDUAL);
        compute_(block_);
        copy(Direction::FROM_TILE, ROW_Y);
        copy(Direction::FROM_TILE, ROW_SUM);
    }

    void Copy(Direction direction, size_t operand, std::byte *tensor, int64_t rowStride, std::byte *tile,
              TileStrides inTile, int64_t count) const
    {
        const TileStrides inTensor = {rowStride, rows_.strides[operand].back()};
        const int64_t run = rows_.dims.back();
        for (int64_t column = 0; column < rows_.length; column += run) {
            std::byte *tensorAt = tensor + rows_.Offset(operand, column) * rows_.width;
            std::byte *tileAt = tile + column * inTile.column * rows_.width;
            if (direction == Direction::TO_TILE) {
                CopyTile(tileAt, inTile, tensorAt, inTensor, count, run, rows_.width);
            } else {
                CopyTile(tensorAt, inTensor, tileAt, inTile, count, run, rows_.width);
            }
        }
    }

    const RowGeometry &rows_;
    const CpuRowTiling &cpu_;
    const RowOperands &operands_;
    RowBlockFunction compute_;
    std::byte *scratch_;
    RowBlock block_ = {};
};

} // namespace

void RunRows(const KernelArgs &args, const RowOperands &operands, RowBlockFunction compute)
{
    const auto &tiling = args.Tiling<RowTiling>();
    if (tiling.cpu.sharesRows) { // the formula's passes fork by themselves
        RowTask(args, operands, compute, 0).Run(0, tiling.rows.count);
        return;
    }
    ForEachRange(args, tiling.cpu.split, [&](int64_t begin, int64_t end) {
        RowTask(args, operands, compute, begin / tiling.cpu.split.itemsPerTask).Run(begin, end);
    });
}

} // namespace AsdOps::Rows
