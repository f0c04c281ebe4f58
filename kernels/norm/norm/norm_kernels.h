#pragma once

// One pass finds the mean and variance of an ordinary row. Any other is measured again as x · unit − centre, in a frame
// that suits it. Both devices follow these rules.

#include "asdops/params/norm.h"
#include "kernels/norm/norm/tiling/norm_tiling.h"

namespace AsdOps::NormOp {

/// Outside these, squares may have left float's range, and the row gets a unit. Epsilon can hide tiny squares,
/// but not the digits that a tiny mean has lost.
inline constexpr float kLeastMeanSquare = 0x1p-50F;
inline constexpr float kMaxMeanSquare = 0x1p100F;
/// A unit is the power of two that brings the largest element near `kScaledSize`, within what float can hold.
inline constexpr float kScaledSize = 0x1p24F;
inline constexpr float kLeastUnit = 0x1p-103F;
inline constexpr float kMaxUnit = 0x1p126F;
/// E[x²] − E[x]² cancels when the squared mean is more than this part of the variance, so the centre moves there.
inline constexpr float kMaxOffCentre = 0.25F;

inline RowOperands NormOperands(const Mki::KernelArgs &args)
{
    RowOperands operands;
    operands.Set(ROW_Y, args.Out(0));
    for (size_t input = 0; input < kNormInputs.size(); ++input) {
        operands.Set(kNormInputs[input], args.In(input));
    }
    if (args.launch.GetOutTensorCount() > 1) {
        operands.Set(ROW_SUM, args.Out(1));
    }
    return operands;
}

Mki::Status NormOnCpu(const Mki::KernelArgs &args);
Mki::Status NormOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::NormOp
