#pragma once

// Norm with a gate, or with float32 weights beside a 16-bit x. The row families have one dtype and no room for a gate,
// so this family widens each row to float32, and runs their formula on that.

#include "asdops/params/norm.h"
#include "kernels/common/tensor_view.h"
#include "kernels/norm/norm/tiling/norm_tiling.h"

namespace AsdOps::NormOp {

struct WidenedNormTilingData {
    /// A CPU task has this many rows of scratch: x, another operand, the weight and the bias.
    static constexpr int64_t kScratchRows = 4;
    static constexpr int kMaxThreads = 256;

    int64_t firstAxis = 0;
    int64_t rows = 0;
    int64_t length = 0;
    int64_t rowFloats = 0;
    WorkSplit split = {};    ///< CPU tasks divide the rows.
    LaunchShape launch = {}; ///< A block takes a row.
};
MKI_FIELDS(WidenedNormTilingData, firstAxis, rows, length, rowFloats, split, launch);

/// An operand as `[row, column]`.
struct NormOperand {
    TensorView tensor = {}; ///< Its strides are not set.
    FlatView rows = {};
    FlatView columns = {};

    MKI_HOST_DEVICE bool IsPresent() const { return tensor.IsPresent(); }
};

struct WidenedNormCall {
    WidenedNormTilingData tiling;
    OpParam::Norm param;
    NormOperand x, weight, bias, residual, gate, y, sum;

    static WidenedNormCall Of(const Mki::KernelArgs &args);
};

/// Accepts the calls of the row families.
Mki::Verdict CheckUniform(const Mki::LaunchParam &launch);
/// Accepts the others.
Mki::Verdict CheckWidened(const Mki::LaunchParam &launch);
Mki::Status WidenedNormTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status WidenedNormOnCpu(const Mki::KernelArgs &args);
Mki::Status WidenedNormOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::NormOp
