#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/shared/pointwise/cpu/pointwise_driver.h"

namespace AsdOps::Pointwise {

/// A pointwise loop that takes `step` elements at a time: a power of two, and at most 64 bytes of any operand.
struct SteppingLoop {
    BlockFunction run;
    int64_t step;
    size_t inputCount;
    std::array<int64_t, kMaxOperands> widths; ///< These are the element sizes of the output, then of each input.
};

/// Computes a block whose rows end in part of a step, with calls of `loop` on whole steps only. The ends of many rows
/// are joined into one, so short rows fill their vectors.
void RunRaggedRows(const PointwiseBlock &block, const SteppingLoop &loop);

} // namespace AsdOps::Pointwise
