#include "kernels/shared/pointwise/cpu/joined_rows.h"

#include <algorithm>
#include <cstring>

namespace AsdOps::Pointwise {
namespace {

constexpr int64_t kJoinedRowBytes = 4096;
constexpr int64_t kRowUnit = 16; // so many rows are whole vectors of floats

bool IsBroadcastRow(const PointwiseBlock::Input &input) { return input.rowBytes == 0 && !input.repeats; }

// Returns how many rows to take as one, or 0.
int64_t RowsToJoin(const PointwiseBlock &block, const PointwiseTiling &tiling)
{
    bool canJoin = block.outputRowBytes == block.columns * tiling.widths[0];
    int broadcastRows = 0;
    for (size_t i = 0; i + 1 < tiling.widths.size(); ++i) {
        const PointwiseBlock::Input &input = block.inputs[i];
        canJoin &= input.rowBytes == 0 || (!input.repeats && input.rowBytes == block.columns * tiling.widths[i + 1]);
        broadcastRows += IsBroadcastRow(input) ? 1 : 0;
    }
    if (!canJoin || broadcastRows != 1) {
        return 0;
    }
    const int64_t fitting = kJoinedRowBytes / std::max<int64_t>(block.columns * std::ranges::max(tiling.widths), 1);
    return std::min(fitting / kRowUnit, block.rows / kMinRowsToJoin) * kRowUnit;
}

} // namespace

bool ComputeWithJoinedRows(const PointwiseBlock &block, const PointwiseTiling &tiling, BlockFunction compute)
{
    const int64_t count = RowsToJoin(block, tiling);
    if (count == 0) {
        return false;
    }
    PointwiseBlock joined = block;
    joined.rows /= count;
    joined.columns *= count;
    joined.outputRowBytes *= count;
    PointwiseBlock rest = block;
    rest.rows %= count;
    rest.output += joined.rows * joined.outputRowBytes;
    alignas(kCacheLineBytes) std::byte buffer[kJoinedRowBytes];
    for (size_t i = 0; i + 1 < tiling.widths.size(); ++i) {
        PointwiseBlock::Input &input = joined.inputs[i];
        if (IsBroadcastRow(input)) {
            const int64_t rowBytes = block.columns * tiling.widths[i + 1];
            for (int64_t row = 0; row < count; ++row) {
                std::memcpy(buffer + row * rowBytes, input.data, rowBytes);
            }
            input.data = buffer;
        }
        input.rowBytes *= count;
        rest.inputs[i].data += joined.rows * input.rowBytes;
    }
    compute(joined);
    if (rest.rows != 0) {
        compute(rest);
    }
    return true;
}

} // namespace AsdOps::Pointwise
