#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/linear/linear_call.h"

namespace AsdOps::LinearOp {

/// For a few rows over a weight that lies by rows (GEMV): each of those is read once.
struct LinearDotsTilingData {
    static constexpr int64_t kMaxCpuRows = 16;
    static constexpr int kMaxGpuRows = 8;
    /// Each row of x reads the weights through L1 again, which soon costs more than a tile of the tensor cores.
    static constexpr int kMax16BitGpuRows = 2;
    static constexpr int kThreads = 128;

    LinearShape shape = {};
    int64_t widenedStride = 0; ///< Between the rows of x in a CPU's scratch, where they are float32.
    WorkSplit split = {};      ///< Of the columns.
    LaunchShape launch = {};   ///< A warp takes a sum.
};
MKI_FIELDS(LinearDotsTilingData, shape, widenedStride, split, launch);

Mki::Verdict CheckLinearDots(const Mki::LaunchParam &launch);
Mki::Status LinearDotsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::LinearOp
