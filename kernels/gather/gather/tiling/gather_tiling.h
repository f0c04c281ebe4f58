#pragma once

#include "kernels/common/packet_walk.h"
#include "kernels/common/value_check.h"
#include "kernels/common/work_split.h"

namespace AsdOps {

struct GatherTilingData {
    /// The operands of the layout. x stands still on the axes that come from the indices, and they on all others.
    enum Operand : uint8_t { Y, X, INDICES, POSITION };

    Layout layout = {};
    int64_t width = 0;      ///< Bytes of an element.
    int64_t extent = 0;     ///< Of the gathered axis.
    int64_t axisStride = 0; ///< Of x along it.
    ValueCheck indices = {};
    WorkSplit split = {};
    bool streams = false;
    PacketWalk walk = {};

    /// Where in x the slice of an allowed index starts.
    MKI_HOST_DEVICE int64_t SliceOffset(int64_t index) const
    {
        return (index < 0 ? index + extent : index) * axisStride;
    }
};
MKI_FIELDS(GatherTilingData, layout, width, extent, axisStride, indices, split, streams, walk);

/// Accepts calls in which each row of y is a run of x.
Mki::Verdict CheckGatherRuns(const Mki::LaunchParam &launch);
Mki::Status GatherTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status GatherStridedTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps
