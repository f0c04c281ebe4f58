#pragma once

#include "test_utils/profile.h"

namespace Mki::Test::MoveWorkloads {

inline Dims With(Dims dims, int64_t axis, int64_t extent)
{
    dims[axis] = extent;
    return dims;
}

/// Splits an extent into equal parts, into a long part and a short one, or at random.
inline Dims PartsOf(ShapeSource &source, int64_t extent)
{
    if (source.OneIn(5) && extent > 1) {
        return {extent - 1, 1};
    }
    const bool areEqual = source.OneIn(2);
    Dims sizes;
    for (int64_t left = source.AtMost(extent, {2, 2, 2, 3, 3, 4, 8, 32}); left > 0; --left) {
        const int64_t even = extent / left;
        sizes.push_back(areEqual || left == 1 ? even : source.Integer(TimesIn(even, 4), even));
        extent -= sizes.back();
    }
    return sizes;
}

inline std::string DescribeParts(const Dims &sizes, int64_t axis)
{
    return StrCat(sizes.size() > 4 ? StrCat(sizes.size(), " parts") : StrCat(sizes), " on axis ", axis);
}

/// Draws an index for each element, or one for each slice, as `index.expand_as` gives.
inline TensorSpec ElementIndices(ShapeSource &source, const Dims &dims, int64_t axis)
{
    const int64_t count = source.OneIn(2) ? dims[axis] : source.Magnitude(1, dims[axis]);
    TensorSpec indices = source.Indices(With(dims, axis, count), dims[axis]);
    if (axis + 1 < std::ssize(dims) && source.OneIn(2)) {
        indices.desc.strides = With(Dims(dims.size(), 0), axis, 1);
    }
    return indices;
}

/// Draws a shape for a gather or scatter of elements, whose indices take more bytes than the elements do.
inline Dims ShapeForElements(ShapeSource &source)
{
    return source.Shape(source.OneOf<size_t>({1, 2, 2, 2, 3}), TimesIn(source.Elements(), 2));
}

} // namespace Mki::Test::MoveWorkloads
