#include "kernels/adjust_logits/adjust/tiling/adjust_tiling.h"

namespace AsdOps::AdjustLogitsOp {
using namespace Mki;

Status AdjustTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const TensorDesc &logits = launch.GetInDesc(LOGITS);
    const auto idsOf = [&](size_t input) { return launch.HasInTensor(input) ? launch.GetInDesc(input).dims[1] : 0; };
    auto &tiling = info.NewTiling<AdjustTilingData>();
    tiling = {logits.dims[0], logits.dims[1], idsOf(TOKENS), idsOf(BIAS_IDS)};
    const int64_t masked = launch.HasInTensor(BITMASK) ? tiling.vocabulary : 0;
    int64_t counters = 0;
    if (target.IsCpu()) {
        constexpr double kBytesPerId = 2 * kCacheLineBytes;
        const double bytes = static_cast<double>(tiling.history + tiling.biases) * kBytesPerId +
                             static_cast<double>(masked) * ElementSize(logits.dtype);
        tiling.split = SplitWork(tiling.rows, bytes, target);
        counters = tiling.history != 0 ? tiling.split.tasks * tiling.CountersPerTask() : 0;
    } else {
        constexpr int64_t kMaxBlocks = 64; // bounds the scratch
        constexpr int64_t kMaxThreads = 1024;
        const int64_t work = std::max({tiling.history, tiling.biases, masked / kWordBits});
        const int64_t threads = RoundUp(std::clamp<int64_t>(work / 2, 1, kMaxThreads), kWarpThreads);
        tiling.launch = {std::min(tiling.rows, kMaxBlocks), static_cast<int32_t>(threads)};
        counters = tiling.history + tiling.biases != 0 ? tiling.launch.grid * tiling.vocabulary : 0;
    }
    return DeclareScratch(info, counters, sizeof(int32_t));
}

} // namespace AsdOps::AdjustLogitsOp
