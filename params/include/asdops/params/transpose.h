#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Reorders the axes of a tensor of any dtype, as `torch.permute` does: axis i of y is axis `perm[i]` of x.
struct Transpose {
    Mki::Dims perm = {}; ///< Each axis of x once. A negative one counts from the end. Empty reverses them all.
};
MKI_FIELDS(Transpose, perm);

} // namespace AsdOps::OpParam
