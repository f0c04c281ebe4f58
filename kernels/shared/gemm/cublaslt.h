#pragma once

// cuBLASLt as kernel entries for MatMul and Linear.
//
// Only cuBLASLt knows whether it has an algorithm, and only a launch whether that takes its addresses. Where either
// fails, the entry launches one of our own kernels, whose tiling it therefore has.

#include <optional>
#include <string_view>
#include <vector>

#include "kernels/shared/gemm/tensor_cores.h"

namespace AsdOps::Gemm {

/// False in a build without its headers, where the other functions must not be called.
bool IsBuiltWithCublasLt();
Mki::Verdict CheckCublasLt(const Mki::LaunchParam &launch, const MatrixProduct &product);
/// Makes the device's handle, chooses the algorithm, and adds its workspace to the scratch.
Mki::Status PrepareCublasLt(const Mki::LaunchParam &launch, const MatrixProduct &product, Mki::KernelInfo &info);
/// Gives nothing if cuBLASLt cannot take this launch. `right` is the memory of the right factor.
std::optional<Mki::Status> LaunchCublasLt(const Mki::KernelArgs &args, const void *right);

template <ProductOfCall ProductOf, const Mki::KernelFamily &Own>
inline constexpr Mki::KernelFamily kCublasLt = {
    "cublasLt",
    [](const Mki::LaunchParam &launch) { return CheckCublasLt(launch, ProductOf(launch)); },
    Own.tiling,
    Own.tilingSize,
    Mki::Promise::NO_ALLOCATION,
    [](const Mki::LaunchParam &launch, Mki::KernelInfo &info) {
        return PrepareCublasLt(launch, ProductOf(launch), info);
    }};

template <Mki::KernelFunction Own> Mki::Status CublasLtOr(const Mki::KernelArgs &args)
{
    const std::optional<Mki::Status> status = LaunchCublasLt(args, args.In(kRightInput));
    return status ? *status : Own(args);
}

/// Appends the kernel entry for one dtype, if the build has cuBLASLt. The operation's own float32 kernel takes any
/// call.
template <ProductOfCall ProductOf, const Mki::KernelFamily &Float32Family, Mki::KernelFunction Float32Kernel>
void AddCublasLtEntry([[maybe_unused]] std::vector<Mki::KernelRow> &entries, [[maybe_unused]] std::string_view stem,
                      [[maybe_unused]] Mki::TensorDType dtype)
{
#ifdef MKI_WITH_CUDA
    if (IsBuiltWithCublasLt()) {
        const bool isFloat32 = dtype == Mki::TENSOR_DTYPE_FLOAT;
        entries.push_back({Mki::StrCat(stem, Mki::KernelSuffix(dtype), "CublasLtKernel"),
                           isFloat32 ? &kCublasLt<ProductOf, Float32Family>
                                     : &kCublasLt<ProductOf, kTensorCoreGemm<ProductOf, kGeneralGemmVariant>>,
                           {.inputs = {dtype, dtype}},
                           nullptr,
                           isFloat32 ? CublasLtOr<Float32Kernel> : CublasLtOr<TensorCoreGemmOnCuda>});
    }
#endif
}

} // namespace AsdOps::Gemm
