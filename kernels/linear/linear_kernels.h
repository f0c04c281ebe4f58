#pragma once

#include "mki/kernel_table.h"

namespace AsdOps::LinearOp {

Mki::Status LinearDotsOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearDotsOnCuda(const Mki::KernelArgs &args);
/// For few rows and for many: the tiling gives the shape of the register tile.
Mki::Status LinearPanelsOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearFewRowsOnCuda(const Mki::KernelArgs &args);
Mki::Status LinearManyRowsOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::LinearOp
