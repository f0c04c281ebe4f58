#pragma once

#include <utility>

#include "test_utils/profile.h"

namespace Mki::Test::RowWorkloads {

/// The same dims, a bias, a factor for each row, a scalar, or any one axis left out.
inline Dims BroadcastingTo(ShapeSource &source, Dims dims)
{
    switch (source.Integer(0, 7)) {
    case 0: return {dims.back()};
    case 1: dims.back() = 1; break;
    case 2: return {};
    case 3: dims[source.Integer(0, std::ssize(dims) - 1)] = 1; break;
    default: break;
    }
    return dims;
}

/// Two tensors [tokens, heads, size], which may be parts of one fused projection.
inline std::pair<TensorSpec, TensorSpec> Projections(ShapeSource &source, int64_t group)
{
    const int64_t size = source.AtMost(source.Elements(), {16, 64, 80, 128, 256});
    const int64_t heads = source.AtMost(source.Elements() / size / group, {1, 2, 3, 4, 8});
    const int64_t tokens = TimesIn(source.Elements(), group * heads * size);
    std::pair both = {source.Dense({tokens, group * heads, size}), source.Dense({tokens, heads, size})};
    if (source.OneIn(2)) {
        both.first.desc.strides = both.second.desc.strides = {(group + 2) * heads * size, size, 1};
    }
    return both;
}

} // namespace Mki::Test::RowWorkloads
