#pragma once

// One pass finds the mean and variance of an ordinary row. A row whose squares overflow, underflow or cancel is
// rescued: it is rescaled and shifted, as x · factor − shift, and measured again. Both devices use these thresholds.

#include "asdops/params/norm.h"
#include "kernels/norm/norm/tiling/norm_tiling.h"

namespace AsdOps::NormOp {

/// Outside these bounds, squares may have left float's range, so the row is rescaled. Epsilon can hide tiny squares,
/// but not the digits that a tiny mean has lost.
inline constexpr float kMinMeanSquare = 0x1p-50F;
inline constexpr float kMaxMeanSquare = 0x1p100F;
/// The factor is the power of two that brings the largest element near `kScaledSize`, within what float can hold.
inline constexpr float kScaledSize = 0x1p24F;
inline constexpr float kMinFactor = 0x1p-103F;
inline constexpr float kMaxFactor = 0x1p126F;
/// E[x²] − E[x]² cancels when the squared mean is more than this fraction of the variance, so the row is then shifted
/// by its mean.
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

/// Normalises one float32 row in place. The weight and the bias may be null.
void NormaliseFloats(const Mki::KernelArgs &args, float *row, int64_t length, const float *weight, const float *bias);

Mki::Status NormOnCpu(const Mki::KernelArgs &args);
Mki::Status NormOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::NormOp
