#include "kernels/scatter_elements/lanes/tiling/scatter_lanes_tiling.h"

#include <algorithm>

namespace AsdOps::ScatterElementsOp {
using namespace Mki;

Status ScatterLanesTiling(const LaunchParam &launch, KernelInfo &info)
{
    using Tiling = ScatterLanesTilingData;
    const ScatterCall call(launch);
    const Target &target = launch.GetTarget();
    const TensorDType dtype = launch.GetInDesc(X).dtype;
    const ScatterAxis &axis = call.along;
    Layout lanes = {call.dims, {call.ofY, call.ofIndices, call.ofUpdates}};
    lanes.dims[call.axis] = 1;
    auto &tiling = info.NewTiling<Tiling>();
    tiling = {.lanes = lanes.Collapsed(), .axis = axis, .indices = call.indices, .adds = call.Adds()};
    if (call.indices.elements == 0 || axis.extent == 0) {
        return {};
    }

    constexpr int64_t kMinLanesAcross = 4;
    const int64_t columns = tiling.lanes.Columns();
    const int64_t width = ElementSize(dtype);
    tiling.runsAlongAxis =
        columns < kMinLanesAcross || (axis.extent > 1 && axis.yStride < tiling.lanes.ColumnStride(Tiling::Y));
    tiling.sharesIndices = !tiling.runsAlongAxis && tiling.lanes.ColumnStride(Tiling::INDICES) == 0;
    const int64_t updateBytes = tiling.sharesIndices ? 2 * width : 32; // what could be copied in the time of one
    tiling.split = SplitWork(tiling.lanes.Count(), static_cast<double>(updateBytes) * static_cast<double>(axis.length),
                             target, tiling.runsAlongAxis ? 1 : kCacheLineBytes / width);

    const bool hasSums = tiling.adds && kFloatDtypes.Contains(dtype);
    const int64_t laneBytes = axis.extent * (hasSums ? int64_t{sizeof(double)} : width);
    constexpr int64_t kL1Bytes = 16 * 1024;
    constexpr int64_t kMinStrip = 64;
    const int64_t fitting = tiling.runsAlongAxis ? std::max<int64_t>(kL1Bytes / laneBytes, 1)
                                                 : RoundUp(target.localBytes / 2 / laneBytes + 1, kMinStrip);
    tiling.lanesPerStrip =
        std::min({tiling.sharesIndices ? Tiling::kMaxSharingLanes : fitting, columns, tiling.split.itemsPerTask});
    if (hasSums) {
        // A vector converts this many elements in the time that one is looked up twice more.
        constexpr int64_t kElementsPerUpdate = 6;
        tiling.widensAll = !tiling.sharesIndices && axis.extent / kElementsPerUpdate < axis.length;
        const TensorDesc &x = launch.GetInDesc(X);
        tiling.readsX = tiling.widensAll && tiling.lanes.Count() * axis.extent == x.Numel() &&
                        x.Strides() == launch.GetOutDesc(0).Strides();
        const int64_t words = tiling.sharesIndices ? axis.extent + axis.length : tiling.lanesPerStrip * axis.extent;
        tiling.scratchWordsPerTask = RoundUp(words, kCacheLineBytes / sizeof(double));
        info.SetScratchBytes(static_cast<size_t>(tiling.split.tasks * tiling.scratchWordsPerTask) * sizeof(double));
    }
    return {};
}

} // namespace AsdOps::ScatterElementsOp
