#include "kernels/linear/dots/tiling/dots_tiling.h"

#include <algorithm>

namespace AsdOps::LinearOp {
using namespace Mki;

using DotsTiling = LinearDotsTilingData;

Verdict CheckLinearDots(const LaunchParam &launch)
{
    constexpr int64_t kMinDepth = 32;
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    if (weight.IsPacked() && weight.layout != WeightLayout::ROWS_V1) {
        return Verdict::Refuse("weight is packed in panels");
    }
    if (!weight.strides.empty() && weight.strides[1] != 1) {
        return Verdict::Refuse("weight has a stride of {0} along K, needs 1", weight.strides[1]);
    }
    if (weight.dims[1] < kMinDepth) {
        return Verdict::Refuse("K is {0}, needs {1} to fill its vectors", weight.dims[1], kMinDepth);
    }
    const int64_t rows = LinearShape::RowsOf(launch);
    const bool suitsTensorCores = launch.GetInDesc(X).dtype != TENSOR_DTYPE_FLOAT;
    const int64_t onGpu = suitsTensorCores ? DotsTiling::kMax16BitGpuRows : DotsTiling::kMaxGpuRows;
    const int64_t maximum = launch.GetTarget().IsCpu() ? DotsTiling::kMaxCpuRows : onGpu;
    return rows <= maximum ? Verdict::Accept() : Verdict::Refuse("x has {0} rows, needs at most {1}", rows, maximum);
}

Status LinearDotsTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<DotsTiling>();
    tiling.shape = LinearShape::Of(launch);
    const LinearShape &shape = tiling.shape;
    if (shape.IsEmpty()) {
        return {};
    }
    const Target &target = launch.GetTarget();
    if (target.IsCpu()) {
        // An odd number of cache lines keeps the rows in different sets of L1.
        tiling.widenedStride = (CeilDiv(shape.depth, kLineFloats) | 1) * kLineFloats;
        const auto bytes = static_cast<double>(shape.depth) * static_cast<double>(2 + shape.rows);
        tiling.split = SplitWork(shape.columns, bytes, target, kLineFloats);
        ScratchLayout scratch;
        scratch.Add(shape.rows * tiling.widenedStride, sizeof(float));
        MKI_RETURN_IF_ERROR(scratch.Declare(info));
    } else {
        constexpr int64_t kWarpsPerBlock = DotsTiling::kThreads / 32;
        constexpr int64_t kBlocksPerWorker = 64;
        tiling.launch = {
            std::min(CeilDiv(shape.rows * shape.columns, kWarpsPerBlock), kBlocksPerWorker * target.workers),
            DotsTiling::kThreads};
    }
    return {};
}

} // namespace AsdOps::LinearOp
