#pragma once

#include <algorithm>

#include "kernels/shared/panel_gemm/cpu/micro_kernels.h"

namespace AsdOps::PanelGemm {

const MicroKernelSet &MicroKernelsFor(const LinearPanelsTilingData &tiling, const LinearOperands &operands,
                                      RegisterBlock size);

/// Rows of x, laid out for the micro-kernels.
struct StripsOfX {
    const LinearPanelsTilingData &tiling;
    const MicroKernelSet &microKernels;
    int64_t paddedRows;
    std::byte *data;

    /// Fills a row from the one that starts `offset` elements into x.
    void LayOutRow(int64_t row, const LinearOperands &operands, int64_t offset) const;
    /// Fills those rows from the same rows of x. Padding repeats the last row.
    void LayOutRows(int64_t begin, int64_t end, const LinearOperands &operands) const;
    /// Fills a row from one that is laid out for the same weight format, which spares quantising it again.
    void CopyRow(int64_t row, const StripsOfX &from, int64_t fromRow) const;

    int64_t FirstChunk(int64_t blockOfK) const { return blockOfK * tiling.cpu.chunksPerKBlock; }
    int64_t FirstTerm(int64_t blockOfK) const { return FirstChunk(blockOfK) * microKernels.termsPerChunk; }
    int64_t Chunks(int64_t blockOfK) const
    {
        return std::min(tiling.cpu.chunksPerKBlock, tiling.layout.chunks - FirstChunk(blockOfK));
    }
    int64_t StripRows(int64_t firstRow) const { return std::min(microKernels.rows, paddedRows - firstRow); }
    /// x is laid out by K block, so that the strips of a cache block are neighbours and share no cache set.
    std::byte *Strip(int64_t blockOfK, int64_t firstRow) const
    {
        return data + (FirstChunk(blockOfK) * paddedRows + firstRow * Chunks(blockOfK)) * microKernels.chunkBytesOfX;
    }
};

/// What one task computes of y.
struct PanelPart {
    int64_t firstRow;
    int64_t endRow; ///< This counts the padding too.
    int64_t firstColumn;
    int64_t endColumn;
    CacheBlock cacheBlock;
    std::byte *scratch;
};

/// The product of some rows with one matrix.
struct PanelCall : StripsOfX {
    RegisterBlock registerBlock;
    LinearOperands operands;
    int64_t rows;
    /// Where each row starts in x and in y. If they are null, the tiling's shape says so.
    const int64_t *xOffsets = nullptr;
    const int64_t *yOffsets = nullptr;

    void Multiply(const PanelPart &part) const;
    /// Computes one element of y again, with `RescueQuantisedSum`.
    float Rescue(int64_t row, int64_t column) const;
};

} // namespace AsdOps::PanelGemm
