#pragma once

#include "kernels/top_k/top_k/tiling/top_k_tiling.h"

namespace AsdOps::TopKOp {

Mki::Status TopKOnCpu(const Mki::KernelArgs &args);
Mki::Status TopKOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::TopKOp
