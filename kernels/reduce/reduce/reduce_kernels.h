#pragma once

#include "kernels/reduce/reduce/tiling/reduce_tiling.h"

namespace AsdOps::ReduceOp {

Mki::Status ReduceOnCpu(const Mki::KernelArgs &args);
Mki::Status ReduceOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::ReduceOp
