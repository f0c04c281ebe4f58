#pragma once

// The compute half of the limit: a loop that does a given number of multiply-adds on one core, and nothing else.

#include <cstdint>

#include "mki/launch_param.h"

namespace Mki::Tools {

struct MultiplyAdds {
    int64_t count = 0;
    TensorDType factors = TENSOR_DTYPE_FLOAT; ///< The dtype of the products: float32, bfloat16 or int8.
};

/// The same work, in float32 if this processor cannot multiply bfloat16.
MultiplyAdds OnThisProcessor(MultiplyAdds work);

/// Does the multiply-adds in registers, with the instruction set that kernels use.
void MultiplyAndAdd(MultiplyAdds work);

} // namespace Mki::Tools
