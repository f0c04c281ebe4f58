#pragma once

// A single product is a Linear over an unpacked weight, whose panel GEMM multiplies bfloat16 without widening it.

#include "kernels/shared/panel_gemm/panels_tiling.h"

namespace AsdOps::MatMulOp {

Mki::Verdict CheckMatMulPanels(const Mki::LaunchParam &launch);
Mki::Status MatMulPanelsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::MatMulOp
