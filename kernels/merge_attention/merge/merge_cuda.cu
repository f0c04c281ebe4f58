#include <limits>

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/teams.cuh"
#include "kernels/merge_attention/merge/tiling/merge_tiling.h"

namespace AsdOps::MergeAttentionOp {
using namespace Mki;
namespace {

// Parts are few, so every thread of a team computes their weights for itself.
template <class T> __global__ void MergeAttentionKernel(const __grid_constant__ MergeCall call)
{
    constexpr int64_t kWidth = kPacketBytes / sizeof(T);
    ForEachItem(call.teams, [&](int64_t item, bool isLive) {
        if (!isLive) {
            return;
        }
        const int64_t token = item / call.heads;
        const int64_t head = item % call.heads;
        const auto lseOf = [&](int64_t part) { return call.partLse.At<float>(part, token, head); };
        float largest = std::numeric_limits<float>::lowest();
        for (int64_t part = 0; part < call.parts; ++part) {
            largest = fmaxf(largest, lseOf(part));
        }
        float sum = 0;
        for (int64_t part = 0; part < call.parts; ++part) {
            sum += expf(lseOf(part) - largest);
        }
        if (MemberOf(call.teams) == 0) {
            call.lse.At<float>(token, head) = largest + logf(sum);
        }
        for (int64_t at = MemberOf(call.teams) * kWidth; at < call.valueSize; at += call.teams.size * kWidth) {
            const auto count = static_cast<int>(min(kWidth, call.valueSize - at));
            float sums[kWidth] = {};
            for (int64_t part = 0; part < call.parts; ++part) {
                if (lseOf(part) == -INFINITY) {
                    continue;
                }
                // The weight does not underflow, so that the part's infinities stay.
                const float share = expf(lseOf(part) - largest) / sum;
                const float weight =
                    share < std::numeric_limits<float>::min() ? std::numeric_limits<float>::min() : share;
                const auto values =
                    Packet<T, kWidth>::Load(&call.partY.At<T>(part, token, head, at), call.partY.strides[3], count);
#pragma unroll
                for (int i = 0; i < kWidth; ++i) {
                    sums[i] = fmaf(weight, Widen<T>(values.values[i]), sums[i]);
                }
            }
            Packet<T, kWidth> means;
#pragma unroll
            for (int i = 0; i < kWidth; ++i) {
                means.values[i] = Narrow<T>(sums[i]);
            }
            means.Store(&call.y.At<T>(token, head, at), call.y.strides[2], count);
        }
    });
}

} // namespace

Status MergeOnCuda(const KernelArgs &args)
{
    const auto call = MergeCall::Of(args);
    return WithElementType<kFloatDtypes>(
        call.y.dtype, [&]<class T>() { return Launch(MergeAttentionKernel<T>, call.teams.launch, args, call); });
}

} // namespace AsdOps::MergeAttentionOp
