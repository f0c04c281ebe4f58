#pragma once

#include <cstddef>
#include <cstdlib>

#include "kernels/common/layout.h"

namespace AsdOps {

/// The axis along which an operand moves least, or the last if it stands still along that.
inline size_t NarrowestAxis(const Layout &layout, size_t operand)
{
    const Extents &strides = layout.strides[operand];
    size_t narrowest = layout.dims.size() - 1;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
        if (strides[axis] != 0 && std::abs(strides[axis]) < std::abs(strides[narrowest])) {
            narrowest = axis;
        }
    }
    return narrowest;
}

/// The strides of an element's row-major position, by which an error names it. Of the places that an expanded element
/// has, they give the first.
inline Extents PositionStrides(const Extents &dims, const Extents &strides)
{
    Extents ofPosition = strides;
    int64_t inner = 1;
    for (size_t axis = dims.size(); axis-- > 0; inner *= dims[axis]) {
        ofPosition[axis] = strides[axis] != 0 ? inner : 0;
    }
    return ofPosition;
}

} // namespace AsdOps
