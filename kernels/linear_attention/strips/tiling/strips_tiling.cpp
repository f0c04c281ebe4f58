#include "kernels/linear_attention/strips/tiling/strips_tiling.h"

#include <cmath>

namespace AsdOps::LinearAttentionOp {
using namespace Mki;
namespace {

// Below this, rearranging the state costs more than a chunk saves.
constexpr int64_t kMinChunkedTokens = 8;

Status TileStrips(const LaunchParam &launch, int64_t minChunkedTokens, KernelInfo &info)
{
    using Tiling = LinearAttentionTilingData;
    const Target &target = launch.GetTarget();
    const Dims &q = launch.GetInDesc(Q).dims;
    const TensorDesc &v = launch.GetInDesc(V);
    const auto usualScale = static_cast<float>(1 / std::sqrt(std::max<int64_t>(q[2], 1)));
    ScratchLayout scratch;
    auto &tiling = info.NewTiling<Tiling>();
    tiling = {.slots = SlotTiling::Of(launch, STATE, scratch),
              .keySize = q[2],
              .valueSize = v.dims[2],
              .scale = launch.GetParam<OpParam::LinearAttention>().scale.value_or(usualScale),
              .hasDecayForEachRow = launch.GetInDesc(DECAY).Rank() == 3,
              .minChunkedTokens = minChunkedTokens};
    if (v.Numel() == 0) {
        return scratch.Declare(info);
    }
    tiling.heads = v.dims[1];
    tiling.group = v.dims[1] / q[1];
    if (tiling.slots.sequences > INT64_MAX / 2 / (tiling.heads * tiling.valueSize)) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, tiling.slots.sequences, " sequences of these heads are too many");
    }
    // Narrower strips share one sequence among many cores.
    const bool isNarrow = 2 * tiling.heads * tiling.slots.sequences <= target.workers;
    tiling.stripColumns = target.IsCpu() ? StripScratch::kColumns / (isNarrow ? 2 : 1) : Tiling::kGpuColumns;
    tiling.strips = CeilDiv(tiling.valueSize, tiling.stripColumns);
    if (target.IsCpu()) {
        const double bytes =
            static_cast<double>(v.Numel()) * static_cast<double>((tiling.keySize + 1) * 2 * kFloatBytes);
        tiling.tasks = std::min(TasksFor(bytes, target), tiling.Items());
        tiling.tasksAt = scratch.Add(tiling.tasks, sizeof(StripScratch));
    } else {
        constexpr int64_t kBlocksPerWorker = 32;
        tiling.launch = {std::clamp<int64_t>(tiling.Items(), 1, kBlocksPerWorker * target.workers), Tiling::kThreads};
    }
    return scratch.Declare(info);
}

} // namespace

RecurrentCall RecurrentCall::Of(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<LinearAttentionTilingData>();
    const auto &param = args.launch.GetParam<OpParam::LinearAttention>();
    const auto in = [&](Input input) { return TensorView::In(args.launch, input); };
    return {tiling,
            Slots::Of(args, tiling.slots, kLinearAttentionErrors),
            param.delta,
            param.normalizeQk,
            in(Q),
            in(K),
            in(V),
            in(DECAY),
            in(BETA),
            in(SKIP),
            TensorView::Out(args.launch, 0)};
}

Verdict CheckChunked(const LaunchParam &launch)
{
    if (launch.GetInDesc(DECAY).Rank() == 3) {
        return Verdict::Refuse("decay differs along D, needs one for each head");
    }
    const int64_t tokens = launch.GetInDesc(Q).dims[0];
    return tokens >= kMinChunkedTokens
               ? Verdict::Accept()
               : Verdict::Refuse("there are {0} tokens, needs {1} or more", tokens, kMinChunkedTokens);
}

Status ChunkedTiling(const LaunchParam &launch, KernelInfo &info)
{
    return TileStrips(launch, kMinChunkedTokens, info);
}

Status RecurrentTiling(const LaunchParam &launch, KernelInfo &info) { return TileStrips(launch, 0, info); }

} // namespace AsdOps::LinearAttentionOp
