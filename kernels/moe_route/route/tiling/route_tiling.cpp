#include "kernels/moe_route/route/tiling/route_tiling.h"

#include "kernels/common/scratch.h"

namespace AsdOps::MoeRouteOp {
using namespace Mki;

Status MoeRouteTiling(const LaunchParam &launch, KernelInfo &info)
{
    const auto &param = launch.GetParam<OpParam::MoeRoute>();
    const Dims &logits = launch.GetInDesc(LOGITS).dims;
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<MoeRouteTilingData>();
    tiling = {.tokens = logits[0], .experts = logits[1], .rowFloats = RoundUp(logits[1], kLineFloats)};
    if (!target.IsCpu()) {
        constexpr int64_t kBlocksPerWorker = 64;
        tiling.launch = {std::clamp<int64_t>(tiling.tokens, 1, kBlocksPerWorker * target.workers), kWarpThreads,
                         static_cast<int32_t>((tiling.experts + param.groups) * kFloatBytes)};
        return {};
    }
    constexpr int64_t kBytesPerChoice = 512; // what a core could move while it weighs one expert
    const int64_t bytes = tiling.experts * 8 * kFloatBytes + param.k * (tiling.experts + kBytesPerChoice);
    tiling.split = SplitWork(tiling.tokens, static_cast<double>(bytes), target);
    ScratchLayout scratch;
    scratch.Add(tiling.split.tasks * MoeRouteTilingData::kScratchRows, tiling.rowFloats * kFloatBytes);
    return scratch.Declare(info);
}

} // namespace AsdOps::MoeRouteOp
