#pragma once

#include "mki/kernel_table.h"

namespace AsdOps::PackWeightOp {

Mki::Status PackWeightOnCpu(const Mki::KernelArgs &args);
Mki::Status PackWeightOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::PackWeightOp
