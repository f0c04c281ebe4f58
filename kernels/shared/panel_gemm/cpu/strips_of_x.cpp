#include <algorithm>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/shared/panel_gemm/cpu/panel_call.h"

namespace AsdOps::PanelGemm {
namespace {

constexpr int64_t kTransposedBytes = 8 * 1024; // `CopyTile` takes half of a launch's stack itself

// `from` is the row's first term of that K block.
void LayOutKBlock(const StripsOfX &strips, int64_t row, int64_t blockOfK, const LinearOperands &operands,
                  const std::byte *from, int64_t stride)
{
    const MicroKernelSet &microKernels = strips.microKernels;
    const int64_t inStrip = row % microKernels.rows;
    microKernels.layOut({.from = from,
                         .dtype = operands.xDtype,
                         .stride = stride,
                         .terms = strips.tiling.shape.depth - strips.FirstTerm(blockOfK),
                         .chunks = strips.Chunks(blockOfK),
                         .to = strips.Strip(blockOfK, row - inStrip) + inStrip * microKernels.chunkBytesOfX,
                         .chunkStride = strips.StripRows(row - inStrip) * microKernels.chunkBytesOfX,
                         .zeroPoint = operands.encoding.zeroPoint});
}

// These rows are neighbours in x. Transposing them together is much quicker than gathering each.
void LayOutTransposed(const StripsOfX &strips, int64_t firstRow, int64_t rows, const LinearOperands &operands)
{
    const LinearShape &shape = strips.tiling.shape;
    const int64_t width = Mki::ElementSize(operands.xDtype);
    const auto *x = static_cast<const std::byte *>(operands.x) + shape.xRows.Offset(firstRow) * width;
    alignas(kCacheLineBytes) std::byte buffer[kTransposedBytes];
    for (int64_t blockOfK = 0; blockOfK < strips.tiling.cpu.blocksOfK; ++blockOfK) {
        const int64_t term = strips.FirstTerm(blockOfK);
        const int64_t terms = std::min(strips.FirstTerm(1), shape.depth - term);
        CopyTile(buffer, {terms, 1}, x + term * shape.xStride * width, {1, shape.xStride}, rows, terms, width);
        for (int64_t row = 0; row < rows; ++row) {
            LayOutKBlock(strips, firstRow + row, blockOfK, operands, buffer + row * terms * width, 1);
        }
    }
}

} // namespace

void StripsOfX::LayOutRow(int64_t row, const LinearOperands &operands, int64_t offset) const
{
    const LinearShape &shape = tiling.shape;
    const int64_t width = Mki::ElementSize(operands.xDtype);
    const auto *x = static_cast<const std::byte *>(operands.x);
    for (int64_t blockOfK = 0; blockOfK < tiling.cpu.blocksOfK && shape.depth != 0; ++blockOfK) {
        LayOutKBlock(*this, row, blockOfK, operands, x + (offset + FirstTerm(blockOfK) * shape.xStride) * width,
                     shape.xStride);
    }
}

void StripsOfX::LayOutRows(int64_t begin, int64_t end, const LinearOperands &operands) const
{
    const LinearShape &shape = tiling.shape;
    const bool hasGaps = shape.xStride != 1 && shape.depth != 0;
    const int64_t maxRows = hasGaps ? kTransposedBytes / (FirstTerm(1) * Mki::ElementSize(operands.xDtype)) : 1;
    for (int64_t row = begin; row < end;) {
        const int64_t offset = shape.xRows.Offset(std::min(row, shape.rows - 1));
        int64_t rows = 1;
        while (rows < maxRows && row + rows < std::min(end, shape.rows) &&
               shape.xRows.Offset(row + rows) == offset + rows) {
            ++rows;
        }
        rows == 1 ? LayOutRow(row, operands, offset) : LayOutTransposed(*this, row, rows, operands);
        row += rows;
    }
}

void StripsOfX::CopyRow(int64_t row, const StripsOfX &from, int64_t fromRow) const
{
    const int64_t bytes = microKernels.chunkBytesOfX;
    const int64_t strip = row - row % microKernels.rows;
    const int64_t fromStrip = fromRow - fromRow % from.microKernels.rows;
    for (int64_t blockOfK = 0; blockOfK < tiling.cpu.blocksOfK && tiling.shape.depth != 0; ++blockOfK) {
        microKernels.copyChunks(Strip(blockOfK, strip) + (row - strip) * bytes, StripRows(strip) * bytes,
                                from.Strip(blockOfK, fromStrip) + (fromRow - fromStrip) * bytes,
                                from.StripRows(fromStrip) * bytes, Chunks(blockOfK));
    }
}

} // namespace AsdOps::PanelGemm
