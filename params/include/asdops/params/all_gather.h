#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Gives each rank of the launch's communicator the x of every rank, joined along an axis in the order of the
/// ranks. It takes any dtype, and all ranks have the same dims.
struct AllGather {
    int64_t ranks = 1; ///< The size of the communicator. One rank needs none.
    int64_t axis = 0;  ///< A negative one counts from the end.
};
MKI_FIELDS(AllGather, ranks, axis);

} // namespace AsdOps::OpParam
