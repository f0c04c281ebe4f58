#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/shared/pointwise/pointwise.h"

namespace AsdOps::Pointwise {

/// Planes of rows of a pointwise call. A row has no gaps.
struct PointwiseBlock {
    struct Input {
        const std::byte *data;
        int64_t rowBytes; ///< From one row to the next.
        bool repeats;     ///< Each row is one element, repeated.
        int64_t planeBytes = 0;
    };

    int64_t planes;
    int64_t rows;
    int64_t columns;
    std::byte *output;
    int64_t outputRowBytes;
    int64_t outputPlaneBytes;
    bool nonTemporalStores; ///< The output starts on a cache line, and its stores bypass the caches.
    std::array<Input, kMaxPointwiseInputs> inputs;
    const FunctionSettings *settings = nullptr;
};

/// The vector loop of one formula, from pointwise-inl.h.
using BlockFunction = void (*)(const PointwiseBlock &);

/// Shares the call among threads and cuts it into blocks, staging the operands that have gaps.
void RunPointwise(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands,
                  BlockFunction compute);

} // namespace AsdOps::Pointwise
