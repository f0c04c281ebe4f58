#pragma once

#include <optional>
#include <vector>

#include "test_utils/sample.h"

namespace Mki::Test::ElementsSamples {

/// The dims of the indices, and x around them.
struct Geometry {
    explicit Geometry(SampleSource &source)
        : dtype(source.InputDtype(0)), dims(source.Shape(source.Rank(1))), axis(source.Axis(dims.size())),
          wrapNegative(source.OneIn(2)), x(dims)
    {
        const size_t larger = source.Index(2 * x.size());
        if (larger < x.size()) {
            ++x[larger];
        }
        x[axis] = source.Extent(source.OneIn(3) ? 12 * dims[axis] + 1 : dims[axis] + 1);
        indices = IndicesInto(source.InputDtype(1, kIndexDtypes), dims, x[axis], wrapNegative);
        if (source.Row().family->name == "runs" || source.OneIn(4)) { // one index for each row
            Dims rows = dims;
            rows.back() = 1;
            indices.spec.desc.strides = TensorDesc{.dims = rows}.Strides();
            indices.spec.desc.strides.back() = 0;
        }
        if (const size_t other = (axis + 1) % x.size(); other != axis && other != larger) {
            batchAxis = other;
        }
    }

    Sample ToSample(const Any &param, const std::vector<SampleInput> &inputs) const
    {
        return {param, inputs, batchAxis ? BatchAxes{std::vector(inputs.size(), batchAxis), *batchAxis} : BatchAxes(),
                ErrorCode::OUT_OF_RANGE};
    }

    TensorDType dtype;
    Dims dims;
    size_t axis;
    bool wrapNegative;
    Dims x;
    SampleInput indices;
    std::optional<size_t> batchAxis;
};

} // namespace Mki::Test::ElementsSamples
