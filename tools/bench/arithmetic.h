#pragma once

// The least work that does a given number of float32 multiply-adds on one core.

#include <cstdint>

#include "mki/launch_param.h"

namespace Mki::Tools {

/// Those of a matrix product or of attention on the CPU. It is 0 for other calls, and for bfloat16 where the processor
/// has quicker instructions for it.
int64_t CountMultiplyAdds(const LaunchParam &call, const TensorDesc &output);

/// In registers, with the instruction set that kernels use.
void MultiplyAndAdd(int64_t count);

} // namespace Mki::Tools
