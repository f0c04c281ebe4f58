#pragma once

#include "kernels/cumsum/cumsum/tiling/cumsum_tiling.h"

namespace AsdOps::CumsumOp {

Mki::Status CumsumOnCpu(const Mki::KernelArgs &args);
Mki::Status CumsumOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::CumsumOp
