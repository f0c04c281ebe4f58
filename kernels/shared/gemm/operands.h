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

/// The cost of a product, for `SplitWork`.
double BytesOfWork(const Mki::LaunchParam &launch, const MatrixProduct &product);

/// Neighbouring rows of a grouped product that share one matrix of the right factor. A tile that is unused has none.
struct RowTile {
    int64_t matrix;
    int64_t firstRow;
    int64_t rows;
};

/// The memory of a launch, in the roles that the product gives it.
struct ProductOperands {
    const void *left = nullptr;
    const void *right = nullptr;
    const void *bias = nullptr; ///< Null if there is none.
    void *out = nullptr;
    Mki::TensorDType factorDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType biasDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType outDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    const RowTile *rowTiles = nullptr; ///< For a grouped product on a GPU.

    static ProductOperands Of(const Mki::KernelArgs &args, const MatrixProduct &product);
};

} // namespace AsdOps::Gemm
