#include "kernels/rope/rope/rope_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rope/rope/rope_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::RopeOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = RopeTilingData;

// These are the strides along a head, and along a row of cos and sin.
struct Steps {
    int64_t from = 1;
    int64_t to = 1;
    int64_t cos = 1;
    int64_t sin = 1;

    bool operator==(const Steps &) const = default;
};

// These are the cosines and sines of one token's position.
struct Angles {
    const float *cos = nullptr;
    const float *sin = nullptr;
    int64_t pairs = 0;
};

constexpr int64_t kLanes = kLaneCount<hn::ScalableTag<float>>;

template <bool PairsHalves, class T>
HWY_INLINE void RotatePairs(const T *from, T *to, Angles angles, Steps steps, int64_t pair, int64_t count)
{
    const hn::ScalableTag<float> d;
    const PairRuns runs = PairRuns::Of(PairsHalves, angles.pairs, pair, count, kLanes);
    const auto first = LoadLanes(d, from + runs.starts[0] * steps.from, runs.counts[0], steps.from);
    const auto second = LoadLanes(d, from + runs.starts[1] * steps.from, runs.counts[1], steps.from);
    const auto a = PairsHalves ? first : hn::ConcatEven(d, second, first);
    const auto b = PairsHalves ? second : hn::ConcatOdd(d, second, first);
    const auto cos = LoadLanes(d, angles.cos + pair * steps.cos, count, steps.cos);
    const auto sin = LoadLanes(d, angles.sin + pair * steps.sin, count, steps.sin);
    const auto newA = hn::NegMulAdd(b, sin, hn::Mul(a, cos));
    const auto newB = hn::MulAdd(a, sin, hn::Mul(b, cos));
    StoreLanes(PairsHalves ? newA : hn::InterleaveWholeLower(d, newA, newB), to + runs.starts[0] * steps.to,
               runs.counts[0], steps.to);
    StoreLanes(PairsHalves ? newB : hn::InterleaveWholeUpper(d, newA, newB), to + runs.starts[1] * steps.to,
               runs.counts[1], steps.to);
}

template <bool PairsHalves, class T>
HWY_NOINLINE void RotateHeads(const Tiling &tiling, const RopeHeads &heads, const T *from, T *to, Angles angles)
{
    const Steps steps = {heads.fromStrides[2], heads.toStrides[2], tiling.cosStrides[1], tiling.sinStrides[1]};
    const int64_t densePairs = steps == Steps() ? angles.pairs / kLanes * kLanes : 0;
    const int64_t copied = from != to ? tiling.headSize : 0;
    for (int64_t head = 0; head < heads.count; ++head) {
        const T *x = from + head * heads.fromStrides[1];
        T *y = to + head * heads.toStrides[1];
        for (int64_t pair = 0; pair < densePairs; pair += kLanes) {
            RotatePairs<PairsHalves>(x, y, angles, {}, pair, kLanes);
        }
        for (int64_t pair = densePairs; pair < angles.pairs; pair += kLanes) {
            RotatePairs<PairsHalves>(x, y, angles, steps, pair, std::min(kLanes, angles.pairs - pair));
        }
        for (int64_t at = 2 * angles.pairs; at < copied; ++at) {
            y[at * steps.to] = x[at * steps.from];
        }
    }
}

Angles AnglesOf(const Mki::KernelArgs &args, int64_t token)
{
    const auto &tiling = args.Tiling<Tiling>();
    const int64_t position = tiling.positions.Read(args.In(POSITIONS), token);
    if (!tiling.positions.Allows(position) || tiling.pairs == 0) {
        return {};
    }
    return {args.In<float>(COS) + position * tiling.cosStrides[0],
            args.In<float>(SIN) + position * tiling.sinStrides[0], tiling.pairs};
}

void RotateTokens(const Mki::KernelArgs &args, int64_t begin, int64_t end)
{
    const auto &tiling = args.Tiling<Tiling>();
    Mki::VisitDtype<Mki::kFloatDtypes>(args.launch.GetInDesc(Q).dtype, [&]<class T>() {
        const auto rotate = tiling.pairsHalves ? RotateHeads<true, T> : RotateHeads<false, T>;
        for (int64_t token = begin; token < end; ++token) {
            const Angles angles = AnglesOf(args, token);
            for (const size_t input : {Q, K}) {
                if (const RopeHeads &heads = input == Q ? tiling.q : tiling.k; heads.count != 0) {
                    rotate(tiling, heads, args.In<T>(input) + token * heads.fromStrides[0],
                           args.Out<T>(input) + token * heads.toStrides[0], angles);
                }
            }
        }
    });
}

} // namespace
} // namespace AsdOps::RopeOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::RopeOp {
namespace {
HWY_EXPORT(RotateTokens);
} // namespace

Mki::Status RopeOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<RopeTilingData>();
    ForEachRange(args, tiling.split,
                 [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(RotateTokens)(args, begin, end); });
    return CheckValuesOnCpu(tiling.positions, args.In(POSITIONS), kPositionOutOfRange);
}

} // namespace AsdOps::RopeOp
#endif
