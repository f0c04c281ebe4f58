#pragma once

#include "mki/kernel_table.h"

namespace AsdOps::MatMulOp {

Mki::Status MatMulShortDotsOnCpu(const Mki::KernelArgs &args);
Mki::Status MatMulSmallOnCpu(const Mki::KernelArgs &args);
Mki::Status MatMulSmallOnCuda(const Mki::KernelArgs &args);
Mki::Status MatMulFewRowsOnCpu(const Mki::KernelArgs &args);
Mki::Status MatMulFewRowsOnCuda(const Mki::KernelArgs &args);
Mki::Status MatMulPackedOnCpu(const Mki::KernelArgs &args);
Mki::Status MatMulPackedOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::MatMulOp
