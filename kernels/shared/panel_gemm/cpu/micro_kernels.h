#pragma once

// The interface between the loops of the panel GEMM and its micro-kernels, which are compiled for more instruction sets
// than the loops are.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/shared/panel_gemm/panels_tiling.h"

namespace AsdOps::PanelGemm {

/// One K block of a row of x, and the place where it is to be laid out.
struct KBlockOfX {
    const void *from = nullptr;
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_UNDEFINED;
    int64_t stride = 0;
    int64_t terms = 0; ///< This many terms exist. Zeros fill the rest of the chunks.
    int64_t chunks = 0;
    std::byte *to = nullptr;
    int64_t chunkStride = 0; ///< In bytes.
    int zeroPoint = 0;       ///< Of a quantised weight.
};

/// The arguments of a micro-kernel, which computes one K block of one register block.
struct PanelKernelArgs {
    const std::byte *x = nullptr; ///< It holds a chunk of each row, then the next chunk of each.
    int64_t chunks = 0;
    const std::byte *weights = nullptr; ///< The K block starts here in panel 0.
    const std::byte *scales = nullptr;  ///< The records of its first group start here.
    Mki::Encoding encoding = {};
    int64_t panelBytes = 0;
    int64_t chunksPerGroup = 0;
    int64_t chunksOfFirstGroup = 0;
    int64_t column = 0;
    int64_t lastColumn = 0; ///< Vectors past this column repeat the last vector that exists.

    /// The next micro-kernel's weights lie this many bytes past this one's. With many rows, each chunk prefetches
    /// `prefetchStep` bytes from there.
    int64_t prefetchOffset = 0;
    int64_t prefetchStep = 0;
    int64_t scalePrefetchOffset = 0;

    float *sums = nullptr; ///< Receives the rows, with no gaps.
};

/// The micro-kernels for one weight format, one shape of register block and one instruction set.
struct MicroKernelSet {
    int64_t rows = 0; ///< The largest register block has this many rows.
    int64_t columns = 0;
    int64_t termsPerChunk = 0;
    int64_t chunkBytesOfX = 0;
    void (*layOut)(const KBlockOfX &) = nullptr;
    /// Strides are in bytes.
    void (*copyChunks)(std::byte *to, int64_t toStride, const std::byte *from, int64_t fromStride,
                       int64_t chunks) = nullptr;
    /// The index is half the number of rows, rounded down.
    std::array<void (*)(const PanelKernelArgs &), CpuPanelWalk::kTall.rows / 2 + 1> multiply = {};
};

const MicroKernelSet &FloatMicroKernels(Mki::TensorDType weight, Mki::TensorDType x, RegisterBlock size);
const MicroKernelSet &QuantisedMicroKernels(const Mki::Encoding &encoding, RegisterBlock size);

} // namespace AsdOps::PanelGemm
