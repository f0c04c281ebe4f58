#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "test_utils/sample.h"

namespace Mki::Test::CopySamples {

/// Draws an input with the strides that the kernel entry's family is for.
inline SampleInput InputFor(SampleSource &source, TensorDType dtype, const Dims &dims)
{
    SampleInput input = ExtremeValues(dtype, dims);
    if (source.Row().family->name == "transposing") {
        int64_t stride = 1;
        for (const int64_t extent : dims) {
            input.spec.desc.strides.push_back(std::exchange(stride, stride * std::max<int64_t>(extent, 1)));
        }
    }
    return input;
}

inline Dims CutsOf(SampleSource &source, int64_t extent)
{
    Dims sizes(source.OneOf({1, 2, 3, 7}), 0);
    for (int64_t &size : sizes) {
        size = &size == &sizes.back() ? extent : source.Integer(0, extent);
        extent -= size;
    }
    return sizes;
}

/// Any other axis serves as the batch.
inline BatchAxes BatchBeside(size_t axis, size_t rank, size_t inputs)
{
    const size_t batch = (axis + 1) % rank;
    return rank > 1 ? BatchAxes{std::vector<std::optional<size_t>>(inputs, batch), batch} : BatchAxes();
}

} // namespace Mki::Test::CopySamples
