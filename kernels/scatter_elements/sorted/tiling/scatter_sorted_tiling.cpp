#include "kernels/scatter_elements/sorted/tiling/scatter_sorted_tiling.h"

#include <algorithm>
#include <bit>

#include "kernels/common/strides.h"

namespace AsdOps::ScatterElementsOp {
using namespace Mki;
namespace {

using SortedTiling = ScatterSortedTilingData;

// A key has its update's place along the axis in this many low bits.
int32_t PlaceBits(const ScatterAxis &axis)
{
    return static_cast<int32_t>(std::bit_width<uint64_t>(std::max<int64_t>(axis.length, 1) - 1));
}

LaunchShape SortShape(int64_t keys, int64_t keysPerLane, const Target &target)
{
    // Short lanes share a block.
    const int64_t minimum = std::clamp<int64_t>(std::bit_ceil<uint64_t>(keys), 64, 512);
    const int64_t perBlock = std::clamp(keysPerLane, minimum, SortedTiling::kMaxKeysPerBlock);
    return {std::min(CeilDiv(keys, perBlock), int64_t{32} * target.workers),
            std::min(static_cast<int32_t>(perBlock / 2), SortedTiling::kMaxSortThreads),
            static_cast<int32_t>(perBlock * sizeof(int64_t))};
}

} // namespace

Verdict CheckScatterSorted(const LaunchParam &launch)
{
    const ScatterCall call(launch);
    if (int64_t end = 0; __builtin_mul_overflow(call.along.extent + 1, uint64_t{1} << PlaceBits(call.along), &end)) {
        return Verdict::Refuse("an axis of {0} elements times {1} indices overflows the sort keys", call.along.extent,
                               call.along.length);
    }
    return Verdict::Accept();
}

Status ScatterSortedTiling(const LaunchParam &launch, KernelInfo &info)
{
    const ScatterCall call(launch);
    const Target &target = launch.GetTarget();
    const size_t rank = call.dims.size();
    auto &tiling = info.NewTiling<SortedTiling>();
    tiling = {.axis = call.along, .indices = call.indices, .adds = call.Adds()};
    if (call.indices.elements == 0 || call.along.extent == 0) {
        return {};
    }
    tiling.placeBits = PlaceBits(call.along);
    const int64_t keysPerLane = int64_t{1} << tiling.placeBits;

    TensorDesc sortedLanes = launch.GetInDesc(INDICES);
    sortedLanes.strides = sortedLanes.Strides();
    Extents ofKeys = call.dims;
    tiling.keys = keysPerLane;
    for (size_t axis = rank; axis-- > 0;) {
        const bool isSorted = axis != call.axis && call.ofIndices[axis] != 0;
        sortedLanes.dims[axis] = isSorted ? call.dims[axis] : 1;
        ofKeys[axis] = isSorted ? tiling.keys : 0;
        tiling.keys *= sortedLanes.dims[axis];
    }
    tiling.sortedLanes = FlatView::Of(sortedLanes);
    tiling.sort = SortShape(tiling.keys, keysPerLane, target);
    const bool merges = keysPerLane > SortedTiling::kMaxKeysPerBlock;
    tiling.merge = merges ? GridFor(tiling.keys, target) : LaunchShape();
    info.SetScratchBytes(static_cast<size_t>(tiling.keys) * (merges ? 2 : 1) * sizeof(int64_t));

    const Extents ofPosition = PositionStrides(call.dims, call.ofIndices);
    Layout layout = {call.dims, {call.ofUpdates, call.ofY, ofPosition, ofKeys}};
    layout.strides[SortedTiling::Y][call.axis] = 0;
    layout.strides[SortedTiling::KEYS][call.axis] = 1;
    tiling.layout = layout.Collapsed();
    tiling.positionStride = ofPosition[call.axis];
    tiling.walk = PacketWalk::Over(tiling.layout, 1, target);
    return {};
}

} // namespace AsdOps::ScatterElementsOp
