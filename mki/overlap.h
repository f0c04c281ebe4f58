#pragma once

// Internal: whether views share memory. The answers are exact, so interleaved views such as q and k of one fused row do
// not overlap. Only strides too tangled to decide within a fixed amount of work count as overlapping unproven.

#include "mki/tensor.h"

namespace Mki {

/// Whether both list the same bytes in the same order. Axes of extent 1 do not matter.
bool IsSameView(const Tensor &a, const Tensor &b);

/// Whether any byte belongs to both.
bool MayOverlap(const Tensor &a, const Tensor &b);

/// Whether two indices name the same element, as they do along a stride of 0.
bool MayOverlapItself(const TensorDesc &desc);

} // namespace Mki
