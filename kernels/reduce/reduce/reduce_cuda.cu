#include <limits>

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/teams.cuh"
#include "kernels/common/order.h"
#include "kernels/common/total.h"
#include "kernels/reduce/reduce/reduce_kernels.h"

namespace AsdOps::ReduceOp {
using namespace Mki;
namespace {

using Tiling = ReduceTilingData;

// A reducer is a partial result, which starts empty. A thread calls `Take` with rising positions.
template <class T> struct Sum {
    using Out = T;
    Total<T> total = {};

    __device__ void Take(const Tiling &, ComputeOf<T> term, int64_t) { total = total + Total<T>{term}; }
    __device__ static Sum Merge(Sum a, Sum b) { return {a.total + b.total}; }
    __device__ ComputeOf<T> Finish(const Tiling &tiling) const
    {
        SumOf<T> sum = total.Value();
        if (IsFloat<T> && tiling.averages) {
            sum /= static_cast<SumOf<T>>(tiling.pieces.total);
        }
        return Fn::Cast<T>::Apply(sum);
    }
};

template <class T> struct Max {
    using Out = T;
    using Limits = std::numeric_limits<ComputeOf<T>>;
    ComputeOf<T> top = IsFloat<T> ? -Limits::infinity() : Limits::lowest();

    __device__ void Take(const Tiling &tiling, ComputeOf<T> term, int64_t)
    {
        top = Fn::Max::Apply(top, tiling.mirrors ? Mirror(term) : term);
    }
    __device__ static Max Merge(Max a, Max b) { return {Fn::Max::Apply(a.top, b.top)}; }
    __device__ ComputeOf<T> Finish(const Tiling &tiling) const { return tiling.mirrors ? Mirror(top) : top; }
};

// If no term beats the initial value, then all are equal to it, and position 0 is the right answer.
template <class T> struct Argmax {
    using Out = int64_t;
    ComputeOf<T> top = Max<T>().top;
    int64_t position = 0;

    __device__ bool LosesTo(ComputeOf<T> other) const { return !(other <= top) && !Fn::IsNaN(top); }
    __device__ void Take(const Tiling &tiling, ComputeOf<T> term, int64_t at)
    {
        if (const auto value = tiling.mirrors ? Mirror(term) : term; LosesTo(value)) {
            *this = {value, at};
        }
    }
    __device__ static Argmax Merge(Argmax a, Argmax b)
    {
        return a.LosesTo(b.top) || (!b.LosesTo(a.top) && b.position < a.position) ? b : a;
    }
    __device__ int64_t Finish(const Tiling &) const { return position; }
};

template <class R> __device__ R MergeTeam(R partial, const Teams &teams)
{
    return WarpReduce(partial, [](R a, R b) { return R::Merge(a, b); }, teams.size);
}

// A member takes every `teams.size`-th packet of the run. Where terms have gaps, a packet is several loads, which are
// coalesced with those of the neighbouring outputs.
template <class R, class T>
__device__ void TakeRun(const Tiling &tiling, R &partial, const T *run, int64_t position, int64_t count)
{
    constexpr int kElements = kPacketBytes / sizeof(T);
    constexpr int kInFlight = sizeof(T) == 2 ? 2 : 4; // loads that are issued before the first is waited for
    const int64_t stride = tiling.terms.strides.back();
    const int apart = tiling.teams.size * kElements;
    int64_t at = MemberOf(tiling.teams) * int64_t{kElements};
#pragma unroll 1
    for (; at + int64_t{kInFlight - 1} * apart + kElements <= count; at += int64_t{kInFlight} * apart) {
        Packet<T, kElements> packets[kInFlight];
#pragma unroll
        for (int64_t p = 0; p < kInFlight; ++p) {
            packets[p] = Packet<T, kElements>::Load(run + (at + p * apart) * stride, stride, kElements);
        }
#pragma unroll
        for (int64_t p = 0; p < kInFlight; ++p) {
#pragma unroll
            for (int i = 0; i < kElements; ++i) {
                partial.Take(tiling, Widen<T>(packets[p].values[i]), position + at + p * apart + i);
            }
        }
    }
#pragma unroll 1
    for (; at < count; at += apart) {
        const auto some = static_cast<int>(min(int64_t{kElements}, count - at));
        const auto packet = Packet<T, kElements>::Load(run + at * stride, stride, some);
#pragma unroll
        for (int i = 0; i < kElements; ++i) {
            if (i < some) {
                partial.Take(tiling, Widen<T>(packet.values[i]), position + at + i);
            }
        }
    }
}

template <class R, class T>
__global__ void ReducePieces(const __grid_constant__ Tiling tiling, const T *x, R *partials, typename R::Out *y)
{
    ForEachItem(tiling.teams, [&](int64_t item, bool isLive) {
        const int64_t piece = tiling.pieces.count == 1 ? 0 : item / tiling.outputCount;
        const Offsets offsets = OffsetsAt(tiling.outputs, item - piece * tiling.outputCount);
        R partial;
        tiling.ForEachRun(tiling.pieces.Begin(piece), isLive ? tiling.pieces.End(piece) : 0,
                          [&](int64_t offset, int64_t position, int64_t count) {
                              TakeRun(tiling, partial, x + offsets[0] + offset, position, count);
                          });
        partial = MergeTeam(partial, tiling.teams);
        if (!isLive || MemberOf(tiling.teams) != 0) {
            return;
        }
        if (tiling.pieces.count == 1) {
            y[offsets[1]] = Narrow<typename R::Out>(partial.Finish(tiling));
        } else {
            partials[item] = partial;
        }
    });
}

template <class R>
__global__ void MergePieces(const __grid_constant__ Tiling tiling, const R *partials, typename R::Out *y)
{
    const Teams &teams = tiling.mergeTeams;
    ForEachItem(teams, [&](int64_t output, bool isLive) {
        R partial;
#pragma unroll 4
        for (int piece = MemberOf(teams); piece < static_cast<int>(tiling.pieces.count); piece += teams.size) {
            partial = R::Merge(partial, partials[piece * tiling.outputCount + output]);
        }
        partial = MergeTeam(partial, teams);
        if (isLive && MemberOf(teams) == 0) {
            y[OffsetsAt(tiling.outputs, output)[1]] = Narrow<typename R::Out>(partial.Finish(tiling));
        }
    });
}

template <class R, class T> Status LaunchReduce(const KernelArgs &args)
{
    static_assert(sizeof(R) <= Tiling::kPartialBytes);
    const auto &tiling = args.Tiling<Tiling>();
    auto *y = args.Out<typename R::Out>(0);
    MKI_RETURN_IF_ERROR(
        Launch(ReducePieces<R, T>, tiling.teams.launch, args, tiling, args.In<T>(X), args.Scratch<R>(), y));
    return Launch(MergePieces<R>, tiling.mergeTeams.launch, args, tiling, args.Scratch<R>(), y);
}

} // namespace

Status ReduceOnCuda(const KernelArgs &args)
{
    return WithElementType<kArithmeticDtypes>(args.launch.GetInDesc(X).dtype, [&]<class T>() {
        switch (args.Tiling<Tiling>().reducer) {
        case ReducerKind::SUM: return LaunchReduce<Sum<T>, T>(args);
        case ReducerKind::MAX: return LaunchReduce<Max<T>, T>(args);
        default: return LaunchReduce<Argmax<T>, T>(args);
        }
    });
}

} // namespace AsdOps::ReduceOp
