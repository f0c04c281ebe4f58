#pragma once

// The least work that does a given number of multiply-adds on one core.

#include <cstdint>

#include "mki/launch_param.h"

namespace Mki::Tools {

struct MultiplyAdds {
    int64_t count = 0;
    TensorDType factors = TENSOR_DTYPE_FLOAT; ///< Or bfloat16, or int8: what the processor multiplies for this call.
};

/// The same work, in float32 if this processor cannot multiply bfloat16.
MultiplyAdds OnThisProcessor(MultiplyAdds work);

/// In registers, with the instruction set that kernels use.
void MultiplyAndAdd(MultiplyAdds work);

} // namespace Mki::Tools
