#pragma once

// Internal: a packed layout may change with any version, so a recording holds the numbers that it stands for.

#include "op_desc/recording/elements.h"
#include "op_desc/tensor_spec.h"

namespace Mki::Detail {

/// The plain weight, with the packing that gives the same numbers again, or the stored rows of an imported one. It has
/// no source.
TensorSpec PortableSpecOf(const TensorDesc &packed);

/// `to` is a host tensor with the descriptor of `PortableSpecOf`.
Status CopyPortably(const ElementReader &reader, const Tensor &packed, const Tensor &to);

} // namespace Mki::Detail
