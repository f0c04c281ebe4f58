#include <concepts>

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/sort.cuh"
#include "kernels/common/functions.h"
#include "kernels/scatter_elements/sorted/tiling/scatter_sorted_tiling.h"

namespace AsdOps::ScatterElementsOp {
using namespace Mki;
namespace {

using SortedTiling = ScatterSortedTilingData;

__device__ int64_t KeyAt(const SortedTiling &tiling, const void *indices, int64_t slot)
{
    const int64_t place = slot & ((int64_t{1} << tiling.placeBits) - 1);
    int64_t target = tiling.axis.extent;
    if (place < tiling.axis.length) {
        const int64_t lane = tiling.sortedLanes.Offset(slot >> tiling.placeBits);
        const int64_t index = tiling.indices.ReadAt(indices, lane + place * tiling.axis.indexStride);
        if (tiling.indices.Allows(index)) {
            target = index < 0 ? index + tiling.axis.extent : index;
        }
    }
    return target << tiling.placeBits | place;
}

__global__ void __launch_bounds__(SortedTiling::kMaxSortThreads)
    SortRuns(const __grid_constant__ SortedTiling tiling, const void *indices, int64_t *keys)
{
    const int64_t perBlock = tiling.sort.sharedBytes / sizeof(int64_t);
    auto *shared = DynamicShared<int64_t>();
    for (int64_t first = blockIdx.x * perBlock; first < tiling.keys; first += gridDim.x * perBlock) {
        const int64_t count = min(perBlock, tiling.keys - first);
        for (int64_t i = threadIdx.x; i < perBlock; i += blockDim.x) {
            shared[i] = i < count ? KeyAt(tiling, indices, first + i) : 0;
        }
        BitonicSort(shared, perBlock, min(perBlock, int64_t{1} << tiling.placeBits));
        for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
            keys[first + i] = shared[i];
        }
    }
}

// `first` plus the updates of one target, in order. Integers are unsigned, and so wrap.
template <class T, class UpdateOf>
__device__ T SumOfRun(T first, const int64_t *key, const int64_t *end, int64_t nextTargetsKey, const UpdateOf &updateOf)
{
    std::conditional_t<std::integral<T>, T, double> sum = Widen<T>(first);
#pragma unroll 1
    for (; key != end && *key < nextTargetsKey; ++key) {
        sum += Widen<T>(updateOf(*key));
    }
    return Narrow<T>(Fn::Cast<T>::Apply(sum));
}

// A thread has one sorted key. It writes if that is the first of its target's to be added, or the last to replace.
template <class T>
__global__ void Update(const __grid_constant__ SortedTiling tiling, const int64_t *keys, const void *indices,
                       const T *updates, T *y, const DataErrorKind *badIndex, ErrorRecord *record)
{
    const ScatterAxis &axis = tiling.axis;
    const int64_t placeMask = (int64_t{1} << tiling.placeBits) - 1;
    for (int64_t i = GridThread(); i < tiling.walk.packets; i += GridThreads()) {
        const auto lane = Locate<kMaxOperands>(tiling.layout, tiling.walk, i);
        const int64_t *key = keys + lane.offsets[SortedTiling::KEYS];
        const int64_t rank = lane.offsets[SortedTiling::KEYS] & placeMask;
        const int64_t target = *key >> tiling.placeBits;
        if (target == axis.extent) {
            const int64_t position =
                lane.offsets[SortedTiling::POSITION] + ((*key & placeMask) - rank) * tiling.positionStride;
            Report(record, tiling.indices.Error(badIndex, position, tiling.indices.Read(indices, position)));
            continue;
        }
        const auto updateOf = [&](int64_t own) {
            return updates[lane.offsets[SortedTiling::UPDATES] + ((own & placeMask) - rank) * axis.updateStride];
        };
        T &element = y[lane.offsets[SortedTiling::Y] + target * axis.yStride];
        if (!tiling.adds) {
            if (rank + 1 == axis.length || key[1] >> tiling.placeBits != target) {
                element = updateOf(*key);
            }
        } else if (rank == 0 || key[-1] >> tiling.placeBits != target) {
            element = SumOfRun(element, key, key - rank + axis.length, (target + 1) << tiling.placeBits, updateOf);
        }
    }
}

} // namespace

Status UpdateSortedOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<SortedTiling>();
    if (tiling.walk.packets == 0) {
        return CheckValuesOnCuda(args, tiling.indices, args.In(INDICES), kBadScatterIndex);
    }
    auto *keys = args.Scratch<int64_t>();
    MKI_RETURN_IF_ERROR(Launch(SortRuns, tiling.sort, args, tiling, args.In(INDICES), keys));
    const int64_t keysPerLane = int64_t{1} << tiling.placeBits;
    if (tiling.merge.grid != 0) {
        const SortedRuns runs = {tiling.keys / keysPerLane, keysPerLane, SortedTiling::kMaxKeysPerBlock, keysPerLane};
        MKI_ASSIGN_OR_RETURN(keys, MergeRuns(args, tiling.merge, keys, keys + tiling.keys, runs));
    }
    const auto update = [&]<class T>() {
        return Launch(Update<T>, tiling.walk.launch, args, tiling, keys, args.In(INDICES), args.In<T>(UPDATES),
                      args.Out<T>(0), &kBadScatterIndex, args.run.stream->GetErrorRecord());
    };
    const TensorDType dtype = args.launch.GetInDesc(X).dtype;
    return tiling.adds && kRealDtypes.Contains(dtype) ? WithElementType<kRealDtypes>(dtype, update)
                                                      : VisitWidth(ElementSize(dtype), update);
}

} // namespace AsdOps::ScatterElementsOp
