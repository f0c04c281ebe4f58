#pragma once

// What both families know about a call. A lane is a line of elements along the axis: updates meet only within one.

#include <cstddef>
#include <cstdint>

#include "asdops/params/scatter_elements.h"
#include "kernels/common/shapes.h"
#include "kernels/common/value_check.h"

namespace AsdOps::ScatterElementsOp {

enum Input : uint8_t { X, INDICES, UPDATES };

inline constexpr Mki::DataErrorKind kBadScatterIndex = {
    Mki::ErrorCode::OUT_OF_RANGE,
    "ScatterElementsOperation: indices[{0}] is {1}, outside {2}..{3} (the scattered axis of x)"};

struct ScatterAxis {
    int64_t extent = 0; ///< Of y.
    int64_t length = 0; ///< Of the indices.
    int64_t yStride = 0;
    int64_t indexStride = 0;
    int64_t updateStride = 0;
};
MKI_FIELDS(ScatterAxis, extent, length, yStride, indexStride, updateStride);

struct ScatterCall {
    explicit ScatterCall(const Mki::LaunchParam &launch)
        : param(launch.GetParam<OpParam::ScatterElements>()), dims(launch.GetInDesc(INDICES).dims),
          axis(*ResolveAxis(param.axis, dims.size())), ofY(BroadcastStrides(launch.GetOutDesc(0), dims.size())),
          ofIndices(BroadcastStrides(launch.GetInDesc(INDICES), dims.size())),
          ofUpdates(BroadcastStrides(launch.GetInDesc(UPDATES), dims.size())),
          along{launch.GetOutDesc(0).dims[axis], dims[axis], ofY[axis], ofIndices[axis], ofUpdates[axis]},
          indices(
              ValueCheck::OfIndices(launch.GetInDesc(INDICES), along.extent, param.wrapNegative, launch.GetTarget()))
    {
    }

    bool Adds() const { return param.reduction == OpParam::ScatterElements::SCATTER_ADD; }

    OpParam::ScatterElements param;
    Extents dims; ///< Of the indices.
    size_t axis;
    Extents ofY; ///< Strides, like the next two.
    Extents ofIndices;
    Extents ofUpdates;
    ScatterAxis along;
    ValueCheck indices;
};

} // namespace AsdOps::ScatterElementsOp
