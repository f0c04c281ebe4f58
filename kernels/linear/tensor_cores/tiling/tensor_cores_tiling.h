#pragma once

// A 16-bit x over a quantised weight, on a GPU's tensor cores. Few rows are bound by memory, so they decode the weight
// as they multiply. Many rows are bound by arithmetic, so they dequantise it into the scratch once, for cuBLASLt.

#include "kernels/shared/panel_gemm/linear_call.h"
#include "kernels/shared/panel_gemm/quantised_gemm.h"

namespace AsdOps::LinearOp {
using namespace PanelGemm;

struct QuantisedGemmTilingData {
    TensorCoreGemmTilingData gemm = {};
    LinearShape shape = {};
    Mki::PackedLayout layout = {};
    LaunchShape dequantise = {}; ///< A thread takes 16 weights at a time.
    LaunchShape rescue = {};     ///< A thread looks at an element of y at a time.

    /// The end of the scratch has this much room for the dequantised weight, if cuBLASLt is to run.
    int64_t DequantisedBytes() const { return 2 * shape.columns * shape.weight.column; }
};
MKI_FIELDS(QuantisedGemmTilingData, gemm, shape, layout, dequantise, rescue);

Mki::Verdict CheckQuantisedVariant(const Mki::LaunchParam &launch, GemmVariant variant);
Mki::Status TileQuantisedVariant(const Mki::LaunchParam &launch, GemmVariant variant, Mki::KernelInfo &info);

template <const GemmVariant &Variant> Mki::Verdict CheckQuantisedGemm(const Mki::LaunchParam &launch)
{
    return CheckQuantisedVariant(launch, Variant);
}
template <const GemmVariant &Variant>
Mki::Status QuantisedGemmTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info)
{
    return TileQuantisedVariant(launch, Variant, info);
}
Mki::Status QuantisedGemmOnCuda(const Mki::KernelArgs &args);

Mki::Verdict CheckDequantising(const Mki::LaunchParam &launch);
Mki::Status PrepareDequantising(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status DequantiseAndMultiplyOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::LinearOp
