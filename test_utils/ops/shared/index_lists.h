#pragma once

#include <cstdint>
#include <vector>

#include "op_desc/tensor_spec.h"

namespace Mki::Test {

/// A tensor of just these indices, with rank 1 unless it is given dims.
inline TensorSpec IndexList(const std::vector<int64_t> &values, TensorDType dtype = TENSOR_DTYPE_INT32,
                            const Dims &dims = {})
{
    return {{.dtype = dtype, .dims = dims.empty() ? Dims{std::ssize(values)} : dims},
            DataSource{{values.begin(), values.end()}}};
}

} // namespace Mki::Test
