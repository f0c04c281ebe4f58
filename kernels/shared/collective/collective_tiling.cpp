#include <algorithm>

#include "asdops/params/all_gather.h"
#include "asdops/params/all_reduce.h"
#include "asdops/params/broadcast.h"
#include "asdops/params/reduce_scatter.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/collective/collective.h"

namespace AsdOps::Collective {
using namespace Mki;
namespace {

// The terms of one round stay in L2. The size cannot follow the target, since all ranks must cut alike.
constexpr int64_t kRoundBytes = 512 * 1024;

CollectiveCall CollectiveOf(const LaunchParam &launch) { return *CollectiveCall::Of(launch.GetParam()); }

Verdict CheckTransport(const LaunchParam &launch)
{
    if (CollectiveOf(launch).ranks == 1) {
        return Verdict::Accept();
    }
    const char *reason = launch.GetTarget().IsCpu() ? Mki::Detail::WhyMpiIsMissing() : Mki::Detail::WhyNcclIsMissing();
    return reason == nullptr ? Verdict::Accept() : Verdict::Refuse(reason);
}

Verdict CheckTransportCombines(const LaunchParam &launch)
{
    const CollectiveCall call = CollectiveOf(launch);
    const TensorDType dtype = launch.GetInDesc(0).dtype;
    const bool adds = call.reduceType == ReduceType::REDUCE_SUM;
    if (launch.GetTarget().IsCpu() && (!adds || ElementSize(dtype) == 2)) {
        return Verdict::Refuse("it leaves only sums of 32 and 64 bits to MPI");
    }
    if (!adds && call.ranks != 1 && kRealDtypes.Contains(dtype)) {
        return Verdict::Refuse("NCCL does not promise that a maximum or minimum passes NaN on");
    }
    return CheckTransport(launch);
}

// Returns the tensor that is one part. The other tensor is `Staging::parts` times as large.
const TensorDesc &PartOf(const LaunchParam &launch, Pattern pattern)
{
    return pattern == Pattern::ALL_GATHER ? launch.GetInDesc(0) : launch.GetOutDesc(0);
}

TensorDesc FirstPartIn(const TensorDesc &whole, const TensorDesc &part)
{
    return {.dtype = whole.dtype, .dims = part.dims, .strides = whole.Strides()};
}

Staging Stage(const TensorDesc &tensor, const TensorDesc &part, int64_t axis, ScratchLayout &scratch)
{
    Staging staging = {.parts = tensor.Numel() / part.Numel()};
    if (staging.parts != 1) {
        const size_t cut = *ResolveAxis(axis, part.Rank());
        staging.partStride = part.dims[cut] * tensor.Strides()[cut];
    }
    staging.isNeeded =
        !FirstPartIn(tensor, part).IsContiguous() || (staging.parts != 1 && staging.partStride != part.Numel());
    if (staging.isNeeded) {
        staging.scratchStart = scratch.Add(tensor.Numel(), ElementSize(tensor.dtype));
    }
    return staging;
}

template <bool IsOrdered> Status Tile(const LaunchParam &launch, KernelInfo &info)
{
    const CollectiveCall call = CollectiveOf(launch);
    const TensorDesc &part = PartOf(launch, call.pattern);
    auto &tiling = info.NewTiling<CollectiveTiling>();
    tiling.ranks = call.ranks;
    tiling.exchange = {call.pattern, part.dtype, part.Numel(), call.reduceType, call.root};
    if (part.Numel() == 0) {
        return {};
    }
    ScratchLayout scratch;
    tiling.input = Stage(launch.GetInDesc(0), part, call.axis, scratch);
    tiling.output = Stage(launch.GetOutDesc(0), part, call.axis, scratch);
    if (IsOrdered) {
        const int64_t bytesOfAll = call.ranks * ElementSize(part.dtype);
        tiling.roundElements = std::min(kRoundBytes / bytesOfAll, part.Numel());
        // ReduceScatter also collects the terms that it sends.
        tiling.scratchStart =
            scratch.Add(tiling.roundElements * (call.pattern == Pattern::REDUCE_SCATTER ? 2 : 1), bytesOfAll);
    }
    return scratch.Declare(info);
}

Status TileStaging(const LaunchParam &launch, KernelInfo &info)
{
    const auto &tiling = info.GetTiling<CollectiveTiling>();
    if (tiling.input.isNeeded || tiling.output.isNeeded) {
        const TensorDesc &part = PartOf(launch, tiling.exchange.pattern);
        const TensorDesc staged = {.dtype = part.dtype, .dims = part.dims};
        info.SetState(std::make_shared<StagingCopies>(StagingCopies{
            TileCopy(CopyView::Between(staged, FirstPartIn(launch.GetInDesc(0), part)), launch.GetTarget()),
            TileCopy(CopyView::Between(FirstPartIn(launch.GetOutDesc(0), part), staged), launch.GetTarget())}));
    }
    return {};
}

ReduceType FunctionOf(OpParam::AllReduce::ReduceType type)
{
    switch (type) {
    case OpParam::AllReduce::REDUCE_MAX: return ReduceType::REDUCE_MAX;
    case OpParam::AllReduce::REDUCE_MIN: return ReduceType::REDUCE_MIN;
    case OpParam::AllReduce::REDUCE_SUM: break;
    }
    return ReduceType::REDUCE_SUM;
}

// None promises `noAllocation`, since the transports do not.
constexpr Promises kAnyLayout = {Promise::STRIDED, Promise::IN_PLACE};
constexpr Promises kFixedBits = {kAnyLayout, Promise::REPEATABLE, Promise::BATCH_INVARIANT};

constexpr KernelFamily kMoving =
    Family<CollectiveTiling>("transport", CheckTransport, Tile<false>, kFixedBits, TileStaging);
constexpr KernelFamily kCombining =
    Family<CollectiveTiling>("transport", CheckTransportCombines, Tile<false>, kAnyLayout, TileStaging);
constexpr KernelFamily kOrdered =
    Family<CollectiveTiling>("ordered", CheckTransport, Tile<true>, kFixedBits, TileStaging);

} // namespace

std::optional<CollectiveCall> CollectiveCall::Of(const Any &param)
{
    if (const auto *reduce = param.GetIf<OpParam::AllReduce>()) {
        return CollectiveCall{Pattern::ALL_REDUCE, reduce->ranks, FunctionOf(reduce->reduceType)};
    }
    if (const auto *gather = param.GetIf<OpParam::AllGather>()) {
        return CollectiveCall{.pattern = Pattern::ALL_GATHER, .ranks = gather->ranks, .axis = gather->axis};
    }
    if (const auto *scatter = param.GetIf<OpParam::ReduceScatter>()) {
        return CollectiveCall{Pattern::REDUCE_SCATTER, scatter->ranks, FunctionOf(scatter->reduceType), 0,
                              scatter->axis};
    }
    if (const auto *broadcast = param.GetIf<OpParam::Broadcast>()) {
        return CollectiveCall{.pattern = Pattern::BROADCAST, .ranks = broadcast->ranks, .root = broadcast->root};
    }
    return std::nullopt;
}

Status CheckCollective(const LaunchParam &launch)
{
    constexpr int64_t kMaxBytes = int64_t{1} << 60; // so that two staged tensors can be counted
    const CollectiveCall call = CollectiveOf(launch);
    const TensorDesc &x = launch.GetInDesc(0);
    if (call.ranks < 1 || call.ranks > CollectiveCall::kMaxRanks) {
        return InvalidArgument("ranks is ", call.ranks, ", outside 1..", CollectiveCall::kMaxRanks);
    }
    if (call.root < 0 || call.root >= call.ranks) {
        return InvalidArgument("root is ", call.root, ", outside 0..", call.ranks - 1);
    }
    if (x.Numel() > kMaxBytes / call.ranks / ElementSize(x.dtype)) {
        return InvalidArgument("input 0 is ", x, ", and the bytes of ", call.ranks, " ranks overflow");
    }
    return {};
}

Status InferShapeOfInput(const LaunchParam &launch, Shapes &shapes)
{
    shapes.push_back({launch.GetInDesc(0).dtype, launch.GetInDesc(0).dims});
    return CheckCollective(launch);
}

std::vector<KernelRow> MovingKernels(std::string_view stem)
{
    return {{StrCat(stem, "Kernel"), &kMoving, {}, ExchangeOnCpu, MKI_CUDA_KERNEL(ExchangeOnCuda)}};
}

std::vector<KernelRow> CombiningKernels(std::string_view stem)
{
    const Signature signature = {.inputs = {kArithmeticDtypes}};
    return {{StrCat(stem, "Kernel"), &kCombining, signature, ExchangeOnCpu, MKI_CUDA_KERNEL(ExchangeOnCuda)},
            {StrCat(stem, "OrderedKernel"), &kOrdered, signature, CombineInOrderOnCpu}};
}

} // namespace AsdOps::Collective
