#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/shared/rows/rows.h"

namespace AsdOps::Rows {

/// Rows that have no gaps, or that are interleaved.
struct RowBlock {
    const Mki::KernelArgs *args;
    const CpuRowTiling *tiling;
    int64_t rows;
    int64_t length;
    RowOperands operands;
    Offsets rowStrides; ///< In elements.
    float *floats;      ///< See `RowCall::keepsFloats`.
    std::byte *partials;
    bool nonTemporalStores; ///< The stores to y may bypass the caches.
};

/// The vector loops of one formula, from rows-inl.h.
using RowBlockFunction = void (*)(const RowBlock &);

/// Shares the call among threads and cuts it into blocks, staging the operands that its tiling names.
void RunRows(const Mki::KernelArgs &args, const RowOperands &operands, RowBlockFunction compute);

} // namespace AsdOps::Rows
