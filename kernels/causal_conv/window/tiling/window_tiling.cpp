#include "kernels/causal_conv/window/tiling/window_tiling.h"

namespace AsdOps::CausalConvOp {
using namespace Mki;

ConvCall ConvCall::Of(const KernelArgs &args)
{
    const LaunchParam &launch = args.launch;
    const auto &tiling = args.Tiling<CausalConvTilingData>();
    return {Slots::Of(args, tiling.slots, kConvErrors),
            tiling.channels,
            static_cast<int>(tiling.width),
            launch.GetParam<OpParam::CausalConv>().silu,
            TensorView::In(launch, X),
            TensorView::In(launch, WEIGHT),
            TensorView::In(launch, BIAS),
            TensorView::Out(launch, 0)};
}

Status CausalConvTiling(const LaunchParam &launch, KernelInfo &info)
{
    using Tiling = CausalConvTilingData;
    const Target &target = launch.GetTarget();
    const Dims &weight = launch.GetInDesc(WEIGHT).dims;
    ScratchLayout scratch;
    auto &tiling = info.NewTiling<Tiling>();
    tiling = {.slots = SlotTiling::Of(launch, STATE, scratch), .channels = weight[0], .width = weight[1]};
    const int64_t tokens = tiling.slots.tokens;
    const int64_t sequences = tokens != 0 ? tiling.slots.sequences : 0;
    if (tiling.channels != 0 && sequences > INT64_MAX / 2 / tiling.channels) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, sequences, " sequences of ", tiling.channels,
                    " channels are too many");
    }
    if (!target.IsCpu()) {
        tiling.convolve = LaunchShape::Over(CeilDiv(tokens, Tiling::kRunTokens) * tiling.channels, target);
        tiling.storeStates = LaunchShape::Over(tiling.width > 1 ? sequences * tiling.channels : 0, target);
    } else if (sequences != 0) {
        constexpr double kBytesPerElement = 16; // what a core could move while it computes one
        const double rows =
            static_cast<double>(tokens) / static_cast<double>(sequences) + static_cast<double>(tiling.width);
        tiling.split = SplitWork(
            CeilDiv(tiling.channels, Tiling::kBlockChannels) * sequences,
            rows * static_cast<double>(std::min(tiling.channels, Tiling::kBlockChannels)) * kBytesPerElement, target);
        tiling.tasksAt = scratch.Add(tiling.split.tasks, tiling.TaskFloats() * kFloatBytes);
    }
    return scratch.Declare(info);
}

} // namespace AsdOps::CausalConvOp
