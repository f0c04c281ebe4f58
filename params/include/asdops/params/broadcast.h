#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Gives each rank of the launch's communicator the x of rank `root`. It takes any dtype. The x of another
/// rank has the same dtype and dims, and its values do not matter. y may be x.
struct Broadcast {
    int64_t ranks = 1; ///< The size of the communicator. One rank needs none.
    int64_t root = 0;  ///< From 0 to `ranks` − 1.
};
MKI_FIELDS(Broadcast, ranks, root);

} // namespace AsdOps::OpParam
