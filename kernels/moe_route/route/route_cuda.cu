#include "kernels/common/activations.h"
#include "kernels/common/cuda/any_float.cuh"
#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/launch.cuh"
#include "kernels/moe_route/route/route_call.h"

namespace AsdOps::MoeRouteOp {
using namespace Mki;
namespace {

__device__ int OwnLane() { return static_cast<int>(threadIdx.x); }

// Returns the first of the largest keys, and takes it out of the running.
__device__ int TakeBestKey(uint32_t *keys, int count)
{
    uint64_t best = 0;
    for (int i = OwnLane(); i < count; i += kWarpThreads) {
        best = std::max(best, uint64_t{keys[i]} << 32 | ~static_cast<uint32_t>(i));
    }
    const auto index = static_cast<int>(~WarpReduce(best, [](uint64_t a, uint64_t b) { return std::max(a, b); }));
    if (index % kWarpThreads == OwnLane()) {
        keys[index] = kNoKey;
    }
    return index;
}

__device__ void DropGroupsOnGpu(const RouteCall &call, uint32_t *keys)
{
    uint32_t *groupKeys = keys + call.expertCount;
    const auto groups = static_cast<int>(call.param.groups);
    __syncwarp();
    for (int group = OwnLane(); group < groups; group += kWarpThreads) {
        groupKeys[group] = call.KeyOfGroup(keys, group);
    }
    for (int64_t kept = 0; kept < call.param.keptGroups; ++kept) {
        TakeBestKey(groupKeys, groups);
    }
    __syncwarp();
    for (int i = OwnLane(); i < call.expertCount; i += kWarpThreads) {
        keys[i] = groupKeys[i / call.GroupSize()] == kNoKey ? keys[i] : kNoKey;
    }
}

// Returns false if a score is NaN.
__device__ bool RouteToken(const RouteCall &call, int64_t token)
{
    const auto logit = [&](int expert) { return LoadFloat(call.logits, call.logits.Offset(token, expert)); };
    const auto add = [](auto a, auto b) { return a + b; };
    float largest = -INFINITY;
    float sum = 0;
    if (call.IsSoftmax()) {
        for (int i = OwnLane(); i < call.expertCount; i += kWarpThreads) {
            largest = fmaxf(largest, logit(i));
        }
        largest = WarpReduce(largest, [](float a, float b) { return fmaxf(a, b); });
        for (int i = OwnLane(); i < call.expertCount; i += kWarpThreads) {
            sum += expf(logit(i) - largest);
        }
        sum = WarpReduce(sum, add);
    }
    uint32_t *keys = DynamicShared<uint32_t>();
    bool isNaN = isnan(sum);
    for (int i = OwnLane(); i < call.expertCount; i += kWarpThreads) {
        float ranked = logit(i);
        if (!call.RanksByLogits()) {
            ranked = call.IsSoftmax() ? expf(ranked - largest) / sum : Fn::Sigmoid::Apply(ranked);
            ranked += call.bias.IsPresent() ? LoadFloat(call.bias, call.bias.Offset(i)) : 0;
        }
        isNaN = isNaN || isnan(ranked);
        keys[i] = OrderKey(ranked);
    }
    if (__any_sync(~0U, static_cast<int>(isNaN)) != 0) {
        return false;
    }
    if (call.DropsGroups()) {
        DropGroupsOnGpu(call, keys);
    }
    for (int64_t choice = 0; choice < call.param.k; ++choice) {
        if (const int expert = TakeBestKey(keys, call.expertCount); choice % kWarpThreads == OwnLane()) {
            call.experts.At<int64_t>(token, choice) = expert;
        }
    }
    double ofChosen = 0;
    for (int64_t choice = OwnLane(); choice < call.param.k; choice += kWarpThreads) {
        ofChosen += call.Score(token, choice, largest);
    }
    ofChosen = WarpReduce(ofChosen, add);
    for (int64_t choice = OwnLane(); choice < call.param.k; choice += kWarpThreads) {
        call.weights.At<float>(token, choice) = call.Weight(call.Score(token, choice, largest), ofChosen, sum);
    }
    return true;
}

__global__ void MoeRouteKernel(const __grid_constant__ RouteCall call, const DataErrorKind *badCount,
                               const DataErrorKind *undefinedScores, ErrorRecord *record)
{
    if (call.IsCountBad()) {
        Report(record, {badCount, {call.GivenCount(), call.tokens}});
    }
    for (int64_t token = blockIdx.x; token < call.tokens; token += gridDim.x) {
        const bool isLive = token < call.LiveTokens();
        if (isLive && RouteToken(call, token)) {
            continue;
        }
        if (isLive) {
            Report(record, {undefinedScores, {token}});
        }
        for (int64_t choice = OwnLane(); choice < call.param.k; choice += kWarpThreads) {
            call.Skip(token, choice);
        }
    }
}

} // namespace

Status MoeRouteOnCuda(const KernelArgs &args)
{
    return Launch(MoeRouteKernel, args.Tiling<MoeRouteTilingData>().launch, args, RouteCall::Of(args), &kBadTokenCount,
                  &kUndefinedScores, args.run.stream->GetErrorRecord());
}

} // namespace AsdOps::MoeRouteOp
