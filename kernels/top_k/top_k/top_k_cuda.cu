#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/sort.cuh"
#include "kernels/common/order.h"
#include "kernels/top_k/top_k/top_k_kernels.h"

namespace AsdOps::TopKOp {
using namespace Mki;
namespace {

using Tiling = TopKTilingData;

template <class T> using Ranked = RankOf<ComputeOf<T>>;
template <class T> constexpr Ranked<T> kNoRank = ~Ranked<T>{0};

template <class T> struct Tensors {
    const T *x;
    T *values;
    int64_t *indices;

    __device__ void Write(const Tiling &tiling, const Offsets &line, int64_t place, Ranked<T> rank) const
    {
        const Extents &steps = tiling.lines.steps;
        values[line[1] + place * steps[1]] = x[line[0] + IndexOfRank(rank) * steps[0]];
        indices[line[2] + place * steps[2]] = IndexOfRank(rank);
    }
};

// Hands on a block's best `count` ranks: as the results if `isLast`, and otherwise as candidates.
template <class T>
__device__ void HandOn(const Tiling &tiling, const Tensors<T> &tensors, const Offsets &line, const Ranked<T> *sorted,
                       int64_t count, bool isLast, Ranked<T> *candidates, int64_t first)
{
    for (int64_t place = threadIdx.x; place < count; place += blockDim.x) {
        if (isLast) {
            tensors.Write(tiling, line, place, sorted[place]);
        } else {
            candidates[first + place] = sorted[place];
        }
    }
    __syncthreads(); // before the next item takes the shared memory
}

// Sorts the buffer, cuts it back to k, and returns the last rank that stays.
template <class T> __device__ Ranked<T> KeepBest(Ranked<T> *buffer, unsigned *count, int64_t k)
{
    const unsigned held = *count;
    const unsigned padded = 1U << (32 - __clz(static_cast<int>(held - 1)));
    for (unsigned slot = held + threadIdx.x; slot < padded; slot += blockDim.x) {
        buffer[slot] = kNoRank<T>;
    }
    BitonicSort(buffer, padded);
    if (threadIdx.x == 0) {
        *count = static_cast<unsigned>(k);
    }
    __syncthreads();
    return buffer[k - 1];
}

// The order in which threads append does not matter, since the buffer is sorted before it is read.
template <class T>
__global__ void __launch_bounds__(Tiling::kGpuStep * sizeof(T) / kPacketBytes)
    FilterPieces(const __grid_constant__ Tiling tiling, const Tensors<T> tensors, Ranked<T> *candidates)
{
    constexpr int kElements = kPacketBytes / sizeof(T);
    constexpr int64_t kStep = Tiling::kGpuStep;
    auto *buffer = DynamicShared<Ranked<T>>();
    auto *count = reinterpret_cast<unsigned *>(buffer + 2 * kStep);
    const int64_t step = tiling.lines.steps[0];
    const int64_t pieces = tiling.pieces.count;
    for (int64_t item = blockIdx.x; item < tiling.lines.count * pieces; item += gridDim.x) {
        const Offsets line = OffsetsAt(tiling.lines.starts, item / pieces);
        const int64_t end = tiling.pieces.End(item % pieces);
        Ranked<T> limit = kNoRank<T>;
        if (threadIdx.x == 0) {
            *count = 0;
        }
        __syncthreads();
        for (int64_t first = tiling.pieces.Begin(item % pieces); first < end; first += kStep) {
            bool isFull = first + kStep >= end;
            if (const int64_t at = first + int64_t{kElements} * threadIdx.x; at < end) {
                const auto some = static_cast<int>(min(int64_t{kElements}, end - at));
                const auto packet = Packet<T, kElements>::Load(tensors.x + line[0] + at * step, step, some);
#pragma unroll
                for (int i = 0; i < kElements; ++i) {
                    if (const auto rank = Rank(Widen<T>(packet.values[i]), at + i, tiling.largest);
                        i < some && rank < limit) {
                        const unsigned slot = atomicAdd(count, 1);
                        buffer[slot] = rank;
                        isFull = isFull || slot + 1 >= kStep;
                    }
                }
            }
            if (__syncthreads_or(isFull) != 0) {
                limit = KeepBest<T>(buffer, count, tiling.k);
            }
        }
        HandOn(tiling, tensors, line, buffer, tiling.k, pieces == 1, candidates, item * tiling.k);
    }
}

// Sorts runs of the filter's candidates in place or, where there was no filter, runs of x.
template <class T>
__global__ void __launch_bounds__(512)
    SortRuns(const __grid_constant__ Tiling tiling, const Tensors<T> tensors, Ranked<T> *candidates)
{
    auto *sorted = DynamicShared<Ranked<T>>();
    const int64_t runs = CeilDiv(tiling.candidates, tiling.run);
    for (int64_t item = blockIdx.x; item < tiling.lines.count * runs; item += gridDim.x) {
        const Offsets line = OffsetsAt(tiling.lines.starts, item / runs);
        const int64_t index = item % runs * tiling.run;
        const int64_t first = item / runs * tiling.candidates + index;
        const int64_t count = min(tiling.run, tiling.candidates - index);
        for (int64_t i = threadIdx.x; i < tiling.run; i += blockDim.x) {
            if (i >= count) {
                sorted[i] = kNoRank<T>;
            } else if (tiling.filters) {
                sorted[i] = candidates[first + i];
            } else {
                const T element = tensors.x[line[0] + (index + i) * tiling.lines.steps[0]];
                sorted[i] = Rank(Widen<T>(element), index + i, tiling.largest);
            }
        }
        BitonicSort(sorted, tiling.run);
        HandOn(tiling, tensors, line, sorted, min(count, tiling.k), runs == 1, candidates, first);
    }
}

template <class T>
__global__ void WriteResults(const __grid_constant__ Tiling tiling, const Tensors<T> tensors, const Ranked<T> *sorted)
{
    for (int64_t result = GridThread(); result < tiling.lines.count * tiling.k; result += GridThreads()) {
        const int64_t line = result / tiling.k;
        const int64_t place = result % tiling.k;
        tensors.Write(tiling, OffsetsAt(tiling.lines.starts, line), place, sorted[line * tiling.candidates + place]);
    }
}

} // namespace

Status TopKOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<Tiling>();
    return WithElementType<kArithmeticDtypes>(args.launch.GetInDesc(X).dtype, [&]<class T>() -> Status {
        const Tensors<T> tensors = {args.In<T>(X), args.Out<T>(0), args.Out<int64_t>(1)};
        auto *candidates = args.Scratch<Ranked<T>>();
        MKI_RETURN_IF_ERROR(Launch(FilterPieces<T>, tiling.filter, args, tiling, tensors, candidates));
        MKI_RETURN_IF_ERROR(Launch(SortRuns<T>, tiling.sort, args, tiling, tensors, candidates));
        if (tiling.merge.grid == 0) {
            return {};
        }
        const SortedRuns runs = {tiling.lines.count, tiling.candidates, tiling.run, tiling.k};
        MKI_ASSIGN_OR_RETURN(candidates,
                             MergeRuns(args, tiling.merge, candidates, candidates + runs.lines * runs.length, runs));
        return Launch(WriteResults<T>, tiling.write, args, tiling, tensors, candidates);
    });
}

} // namespace AsdOps::TopKOp
