#pragma once

// The pipelined tensor-core GEMM over a quantised weight, which Linear and GroupedLinear share.

#include "kernels/shared/gemm/tensor_cores.h"
#include "mki/formats/packed_layout.h"

namespace AsdOps::PanelGemm {

/// A taller tile would have no registers for decoding.
inline constexpr Gemm::GemmVariant kShortVariant = {16, 4};
inline constexpr Gemm::GemmVariant kTallVariant = {64, 3};

struct WeightFormat {
    Mki::PackedLayout layout = {};
    Mki::Encoding encoding = {};
};

/// `LaunchFloatGemm` for those two variants. The stride from one matrix of the weight to the next counts bytes.
Mki::Status LaunchQuantisedGemm(const Mki::KernelArgs &args, const Gemm::TensorCoreGemmTilingData &tiling,
                                const Gemm::ProductOperands &operands, const WeightFormat &format, float *partials);

} // namespace AsdOps::PanelGemm
