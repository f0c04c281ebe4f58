#pragma once

#include "mki/kernel_table.h"

namespace AsdOps::LinearOp {

Mki::Status LinearDotsOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearDotsOnCuda(const Mki::KernelArgs &args);
/// This serves both few rows and many. The tiling gives the shape of the register block.
Mki::Status LinearPanelsOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearFewRowsOnCuda(const Mki::KernelArgs &args);
Mki::Status LinearManyRowsOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::LinearOp
