#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/panel_gemm/linear_call.h"

namespace AsdOps::LinearOp {
using namespace PanelGemm;

/// The tiling of a GEMV: x has a few rows, and each row of the row-major weight is read once.
struct LinearDotsTilingData {
    static constexpr int64_t kMaxCpuRows = 16;
    static constexpr int kMaxGpuRows = 8;
    /// Each row of x reads the weights through L1 again, which soon costs more than a tile of the tensor cores.
    static constexpr int kMax16BitGpuRows = 2;
    static constexpr int kThreads = 128;

    LinearShape shape = {};
    int64_t widenedStride = 0; ///< This is the row stride of the float32 copy of x in a CPU's scratch.
    WorkSplit split = {};      ///< CPU tasks divide the columns.
    LaunchShape launch = {};   ///< A warp takes a sum.
};
MKI_FIELDS(LinearDotsTilingData, shape, widenedStride, split, launch);

Mki::Verdict CheckLinearDots(const Mki::LaunchParam &launch);
Mki::Status LinearDotsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status LinearDotsOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearDotsOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::LinearOp
