#pragma once

// What all of MatMul's families make of a call.

#include <cstddef>

#include "kernels/common/matrix_product.h"
#include "mki/kernel_table.h"

namespace AsdOps {

inline constexpr size_t kBiasInput = 2;

/// Simplified, and never transposed.
MatrixProduct ProductOf(const Mki::LaunchParam &launch);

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

} // namespace AsdOps
