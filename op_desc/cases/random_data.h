#pragma once

#include <cstddef>
#include <cstdint>

#include "op_desc/tensor_spec.h"

namespace Mki::Detail {

/// Sets `count` elements at `storage`. The bounds must be finite, in order, and fit the dtype.
void FillRandom(TensorDType dtype, std::byte *storage, int64_t count, const RandomSource &range, uint64_t seed,
                uint64_t stream);

} // namespace Mki::Detail
