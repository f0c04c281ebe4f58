#pragma once

// What the kernels that MatMul and Linear share need of a call. Both have the factors as inputs 0 and 1, then the bias.

#include <cstddef>

#include "kernels/shared/gemm/matrix_product.h"
#include "mki/kernel_table.h"

namespace AsdOps::Gemm {

inline constexpr size_t kLeftInput = 0;
inline constexpr size_t kRightInput = 1;
inline constexpr size_t kBiasInput = 2;

/// How an operation sees a valid call as a product: simplified, and never transposed.
using ProductOfCall = MatrixProduct (*)(const Mki::LaunchParam &);

/// The memory of a launch, in the roles that the product gives it.
struct ProductOperands {
    const void *left = nullptr;
    const void *right = nullptr;
    const void *bias = nullptr; ///< Null if there is none.
    void *out = nullptr;
    Mki::TensorDType factorDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType biasDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType outDtype = Mki::TENSOR_DTYPE_UNDEFINED;

    static ProductOperands Of(const Mki::KernelArgs &args, const MatrixProduct &product);
};

} // namespace AsdOps::Gemm
