#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>

#include <vector>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::ElementsGoldens {

template <class Param> struct Call {
    explicit Call(const GoldenContext &context)
        : param(context.opDesc.specificParam.Get<Param>()), x(Input(context, 0)), indices(Widen(Input(context, 1))),
          axis(param.axis < 0 ? param.axis + x.dim() : param.axis), extent(x.size(axis))
    {
        if (param.wrapNegative) {
            indices = indices + Widen(indices.lt(0)) * extent;
        }
    }

    Status RedirectBadIndices(const GoldenContext &context)
    {
        const at::Tensor isBad = indices.lt(0) | indices.ge(extent);
        indices = indices.masked_fill(isBad, extent);
        std::vector<int64_t> slice = x.sizes().vec();
        slice[axis] = 1;
        x = at::cat({x, x.new_zeros(slice)}, axis);
        return context.ExpectDataError(AnyOf(isBad), ErrorCode::OUT_OF_RANGE);
    }

    Param param;
    at::Tensor x;
    at::Tensor indices;
    int64_t axis;
    int64_t extent;
};

} // namespace Mki::Test::ElementsGoldens
