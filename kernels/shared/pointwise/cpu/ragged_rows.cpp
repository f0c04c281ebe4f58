#include "kernels/shared/pointwise/cpu/ragged_rows.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/common/cpu/copy_tile.h"

namespace AsdOps::Pointwise {
namespace {

constexpr int64_t kMaxStepBytes = 64;
constexpr int64_t kBufferBytes = kMaxStepBytes * kMaxStepBytes; // as many ends as a step has elements

using EndsBuffer = std::byte[kBufferBytes + kMaxStepBytes];

class RaggedRows {
public:
    RaggedRows(const PointwiseBlock &block, const SteppingLoop &loop, EndsBuffer *buffers)
        : buffers_(buffers), block_(block), loop_(loop), rest_(block.columns & (loop.step - 1)),
          whole_(block.columns - rest_)
    {
    }

    void Run()
    {
        const int64_t rowsAtOnce = block_.rows <= loop_.step
                                       ? block_.rows
                                       : kBufferBytes / (std::ranges::max(loop_.widths) * rest_) & -loop_.step;
        for (int64_t plane = 0; plane < block_.planes; ++plane) {
            for (int64_t row = 0; row < block_.rows; row += rowsAtOnce) {
                Place(plane, row, std::min(rowsAtOnce, block_.rows - row));
                if (whole_ != 0) {
                    loop_.run(part_);
                }
                RunEnds(row == 0);
            }
        }
    }

private:
    void Place(int64_t plane, int64_t row, int64_t rows)
    {
        part_.planes = 1;
        part_.settings = block_.settings;
        part_.rows = rows;
        part_.columns = whole_;
        part_.output = block_.output + plane * block_.outputPlaneBytes + row * block_.outputRowBytes;
        part_.outputRowBytes = block_.outputRowBytes;
        part_.outputPlaneBytes = 0;
        part_.nonTemporalStores = block_.nonTemporalStores;
        for (size_t i = 0; i < loop_.inputCount; ++i) {
            const PointwiseBlock::Input &input = block_.inputs[i];
            part_.inputs[i] = {input.data + plane * input.planeBytes + row * input.rowBytes, input.rowBytes,
                               input.repeats};
        }
    }

    void RunEnds(bool startsPlane)
    {
        const int64_t rows = std::exchange(part_.rows, 1);
        const int64_t count = rows * rest_;
        part_.columns = (count + loop_.step - 1) & -loop_.step;
        part_.nonTemporalStores = false;
        const auto isJoined = [&](int64_t rowBytes, int64_t width) {
            return count == part_.columns && rowBytes == rest_ * width;
        };
        for (size_t i = 0; i < loop_.inputCount; ++i) {
            PointwiseBlock::Input &input = part_.inputs[i];
            const int64_t width = loop_.widths[i + 1];
            if (input.repeats ? input.rowBytes == 0 || rows == 1 : isJoined(input.rowBytes, width)) {
                input.data += input.repeats ? 0 : whole_ * width;
                continue;
            }
            std::byte *buffer = buffers_[i + 1];
            if (startsPlane || input.rowBytes != 0) { // or the buffer still holds it
                // The spare lanes are zeroed, since stale bits could be subnormals or trigger a scalar fallback.
                std::memset(buffer + count * width, 0, kMaxStepBytes);
                const TileStrides strides = {input.rowBytes, input.repeats ? 0 : width};
                Copy(buffer, {rest_ * width, width}, input.data + whole_ * strides.column, strides, rows, width);
            }
            input = {buffer, 0, false};
        }
        const int64_t width = loop_.widths[0];
        std::byte *output = part_.output + whole_ * width;
        part_.output = isJoined(block_.outputRowBytes, width) ? output : buffers_[0];
        loop_.run(part_);
        if (part_.output != output) {
            Copy(output, {block_.outputRowBytes, width}, buffers_[0], {rest_ * width, width}, rows, width);
        }
    }

    // Strides are in bytes.
    void Copy(std::byte *to, TileStrides toStrides, const std::byte *from, TileStrides fromStrides, int64_t rows,
              int64_t width) const
    {
        if (fromStrides.column == width && (rows == 1 || toStrides.row == fromStrides.row)) {
            std::memcpy(to, from, rows * rest_ * width);
        } else {
            CopyCells(to, from, {rows, rest_, width, toStrides, fromStrides});
        }
    }

    EndsBuffer *buffers_; // one for each operand
    PointwiseBlock part_;
    const PointwiseBlock &block_;
    const SteppingLoop &loop_;
    int64_t rest_;
    int64_t whole_;
};

template <size_t Operands> [[gnu::noinline]] void RunWithBuffers(const PointwiseBlock &block, const SteppingLoop &loop)
{
    alignas(kMaxStepBytes) EndsBuffer buffers[Operands];
    RaggedRows(block, loop, buffers).Run();
}

} // namespace

// A fused chain has its own buffers on the stack, and no step of three inputs.
void RunRaggedRows(const PointwiseBlock &block, const SteppingLoop &loop)
{
    loop.inputCount <= 2 ? RunWithBuffers<3>(block, loop) : RunWithBuffers<kMaxOperands>(block, loop);
}

} // namespace AsdOps::Pointwise
