#include "kernels/norm/widened/tiling/widened_tiling.h"

#include <functional>
#include <numeric>

#include "kernels/common/scratch.h"

namespace AsdOps::NormOp {
using namespace Mki;

WidenedNormCall WidenedNormCall::Of(const KernelArgs &args)
{
    const LaunchParam &launch = args.launch;
    const auto &tiling = args.Tiling<WidenedNormTilingData>();
    const auto operandOf = [&](const Tensor &tensor, size_t firstAxis) {
        return NormOperand{{static_cast<std::byte *>(tensor.data), tensor.desc.dtype},
                           FlatView::Of(tensor.desc, 0, firstAxis),
                           FlatView::Of(tensor.desc, firstAxis, tensor.desc.Rank())};
    };
    const auto in = [&](Input input) {
        return launch.HasInTensor(input)
                   ? operandOf(launch.GetInTensor(input), input == WEIGHT || input == BIAS ? 0 : tiling.firstAxis)
                   : NormOperand();
    };
    return {tiling,
            launch.GetParam<OpParam::Norm>(),
            in(X),
            in(WEIGHT),
            in(BIAS),
            in(RESIDUAL),
            in(GATE),
            operandOf(launch.GetOutTensor(0), tiling.firstAxis),
            launch.HasInTensor(RESIDUAL) ? operandOf(launch.GetOutTensor(1), tiling.firstAxis) : NormOperand()};
}

Verdict CheckUniform(const LaunchParam &launch)
{
    if (launch.HasInTensor(GATE)) {
        return Verdict::Refuse("there is a gate");
    }
    for (const Input input : {WEIGHT, BIAS}) {
        if (launch.HasInTensor(input) && launch.GetInDesc(input).dtype != launch.GetInDesc(X).dtype) {
            return Verdict::Refuse("input {0} is float32, needs the dtype of x", input);
        }
    }
    return Verdict::Accept();
}

Verdict CheckWidened(const LaunchParam &launch)
{
    return CheckUniform(launch).Accepted() ? Verdict::Refuse("there is no gate, and all inputs have one dtype")
                                           : Verdict::Accept();
}

Status WidenedNormTiling(const LaunchParam &launch, KernelInfo &info)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<WidenedNormTilingData>();
    if (x.Numel() == 0) {
        return {};
    }
    tiling.firstAxis = static_cast<int64_t>(DescribeNorm(launch).firstAxis);
    tiling.length = std::reduce(x.dims.begin() + tiling.firstAxis, x.dims.end(), int64_t{1}, std::multiplies());
    tiling.rows = x.Numel() / tiling.length;
    if (!target.IsCpu()) {
        constexpr int64_t kBlocksPerWorker = 128;
        const int64_t threads =
            std::min<int64_t>(RoundUp(CeilDiv(tiling.length, 4), kWarpThreads), WidenedNormTilingData::kMaxThreads);
        tiling.launch = {std::min(tiling.rows, kBlocksPerWorker * target.workers), static_cast<int32_t>(threads)};
        return {};
    }
    constexpr double kBytesPerElement = 48; // what a core could move while it computes one
    tiling.rowFloats = RoundUp(tiling.length, kLineFloats) + kLineFloats; // a run of a row may end in a whole vector
    tiling.split = SplitWork(tiling.rows, kBytesPerElement * static_cast<double>(tiling.rowFloats), target);
    ScratchLayout scratch;
    scratch.Add(tiling.rowFloats, tiling.split.tasks * WidenedNormTilingData::kScratchRows * kFloatBytes);
    return scratch.Declare(info);
}

} // namespace AsdOps::NormOp
