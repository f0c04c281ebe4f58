#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/linear/linear_call.h"

namespace AsdOps {

/// For a few rows over a weight that is not packed: each of its rows is read once, as it lies.
struct LinearDotsTilingData {
    static constexpr int64_t kMostCpuRows = 16;
    static constexpr int kMostGpuRows = 8;
    static constexpr int kThreads = 128;

    LinearShape shape = {};
    int64_t widenedStride = 0; ///< Between the rows of x in a CPU's scratch, where they are float32.
    WorkSplit split = {};      ///< Of the columns.
    LaunchShape launch = {};   ///< A warp takes a sum.
};
MKI_FIELDS(LinearDotsTilingData, shape, widenedStride, split, launch);

Mki::Verdict CheckLinearDots(const Mki::LaunchParam &launch);
Mki::Status LinearDotsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps
