#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/teams.cuh"
#include "kernels/rope/rope/rope_kernels.h"

namespace AsdOps::RopeOp {
using namespace Mki;
namespace {

using Tiling = RopeTilingData;

template <class T> constexpr int kElements = kPacketBytes / sizeof(T);

template <class T> struct Tensors {
    const T *q;
    const T *k;
    const float *cos;
    const float *sin;
    const void *positions;
    T *newQ;
    T *newK;
};

// Elements that lie `step` apart.
template <class T> struct Spaced {
    T *first;
    int64_t step;

    __device__ T *At(int64_t index) const { return first + index * step; }
};

template <bool PairsHalves, class T>
__device__ void RotatePairs(Spaced<const T> from, Spaced<T> to, Spaced<const float> cos, Spaced<const float> sin,
                            int64_t pairs, int64_t pair)
{
    constexpr int kWidth = kElements<T>;
    constexpr int kAngles = kElements<float>;
    const auto count = static_cast<int>(min(int64_t{kWidth}, pairs - pair));
    const PairRuns runs = PairRuns::Of(PairsHalves, pairs, pair, count, kWidth);
    Packet<T, kWidth> packets[2] = {};
#pragma unroll
    for (int run = 0; run < 2; ++run) {
        if (runs.counts[run] != 0) {
            packets[run] = Packet<T, kWidth>::Load(from.At(runs.starts[run]), from.step, runs.counts[run]);
        }
    }
    const auto element = [&](int index) -> T & { return packets[index / kWidth].values[index % kWidth]; };
#pragma unroll
    for (int first = 0; first < kWidth; first += kAngles) {
        if (first < count) {
            const auto c = Packet<float, kAngles>::Load(cos.At(pair + first), cos.step, min(kAngles, count - first));
            const auto s = Packet<float, kAngles>::Load(sin.At(pair + first), sin.step, min(kAngles, count - first));
#pragma unroll
            for (int i = 0; i < kAngles; ++i) {
                T &ofA = element(PairsHalves ? first + i : 2 * (first + i));
                T &ofB = element(PairsHalves ? kWidth + first + i : 2 * (first + i) + 1);
                const float a = Widen<T>(ofA);
                const float b = Widen<T>(ofB);
                ofA = Narrow<T>(fmaf(-b, s.values[i], a * c.values[i]));
                ofB = Narrow<T>(fmaf(a, s.values[i], b * c.values[i]));
            }
        }
    }
#pragma unroll
    for (int run = 0; run < 2; ++run) {
        packets[run].Store(to.At(runs.starts[run]), to.step, runs.counts[run]);
    }
}

template <bool PairsHalves, class T>
__global__ void RotateHeadsKernel(const __grid_constant__ Tiling tiling, const Tensors<T> tensors,
                                  const DataErrorKind *kind, ErrorRecord *record)
{
    constexpr int64_t kWidth = kElements<T>;
    const int64_t own = MemberOf(tiling.teams) * kWidth;
    const int64_t atOnce = tiling.teams.size * kWidth;
    ForEachItem(tiling.teams, [&](int64_t item, bool isLive) {
        if (!isLive) {
            return;
        }
        const int64_t token = item / (tiling.q.count + tiling.k.count);
        const int64_t number = item - token * (tiling.q.count + tiling.k.count);
        const bool isQ = number < tiling.q.count;
        const RopeHeads &heads = isQ ? tiling.q : tiling.k;
        const int64_t head = isQ ? number : number - tiling.q.count;
        const auto headIn = [&]<class Element>(Element *tensor, const Extents &strides) {
            return Spaced<Element>{tensor + token * strides[0] + head * strides[1], strides[2]};
        };
        const Spaced<const T> from = headIn(isQ ? tensors.q : tensors.k, heads.fromStrides);
        const Spaced<T> to = headIn(isQ ? tensors.newQ : tensors.newK, heads.toStrides);

        const int64_t position = tiling.positions.Read(tensors.positions, token);
        const int64_t pairs = tiling.positions.Allows(position) ? tiling.pairs : 0;
        if (!tiling.positions.Allows(position)) {
            Report(record, tiling.positions.Error(kind, token, position));
        }
        for (int64_t pair = own; pair < pairs; pair += atOnce) {
            RotatePairs<PairsHalves>(from, to, {tensors.cos + position * tiling.cosStrides[0], tiling.cosStrides[1]},
                                     {tensors.sin + position * tiling.sinStrides[0], tiling.sinStrides[1]}, pairs,
                                     pair);
        }
        for (int64_t at = 2 * pairs + own; at < tiling.headSize && from.first != to.first; at += atOnce) {
            const auto count = static_cast<int>(min(kWidth, tiling.headSize - at));
            Packet<T, kWidth>::Load(from.At(at), from.step, count).Store(to.At(at), to.step, count);
        }
    });
}

} // namespace

Status RopeOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    if (tiling.teams.items == 0) {
        return CheckValuesOnCuda(args, tiling.positions, args.In(POSITIONS), kPositionOutOfRange);
    }
    return WithElementType<kFloatDtypes>(args.launch.GetInDesc(Q).dtype, [&]<class T>() {
        const Tensors<T> tensors = {.q = args.In<T>(Q),
                                    .k = args.In<T>(K),
                                    .cos = args.In<float>(COS),
                                    .sin = args.In<float>(SIN),
                                    .positions = args.In(POSITIONS),
                                    .newQ = args.Out<T>(Q),
                                    .newK = tiling.k.count != 0 ? args.Out<T>(K) : nullptr};
        return Launch(tiling.pairsHalves ? RotateHeadsKernel<true, T> : RotateHeadsKernel<false, T>,
                      tiling.teams.launch, args, tiling, tensors, &kPositionOutOfRange,
                      args.run.stream->GetErrorRecord());
    });
}

} // namespace AsdOps::RopeOp
