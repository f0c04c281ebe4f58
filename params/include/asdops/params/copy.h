#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Copies a tensor of any dtype, bit for bit. Either may have strides of its own, so this packs a view, or
/// writes into one.
struct Copy {};
MKI_FIELDS(Copy);

} // namespace AsdOps::OpParam
