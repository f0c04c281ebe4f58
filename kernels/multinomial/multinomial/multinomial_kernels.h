#pragma once

#include "kernels/multinomial/multinomial/tiling/multinomial_tiling.h"

namespace AsdOps::MultinomialOp {

Mki::Status MultinomialOnCpu(const Mki::KernelArgs &args);
Mki::Status MultinomialOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::MultinomialOp
