#pragma once

#include "kernels/sample/sample/tiling/sample_tiling.h"

namespace AsdOps::SampleOp {

Mki::Status SampleOnCpu(const Mki::KernelArgs &args);
Mki::Status SampleOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::SampleOp
