#pragma once

// The description of a call that the families of Linear and GroupedLinear share.

#include "kernels/common/scratch.h"
#include "kernels/shared/gemm/operands.h"

namespace AsdOps::PanelGemm {
using namespace Gemm;

enum Input : uint8_t { X, WEIGHT, BIAS };

/// `y [rows, columns] = x [rows, depth] × weight [depth, columns] + bias`. Strides are in elements.
struct LinearShape {
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t depth = 0;
    FlatView xRows = {};
    FlatView yRows = {};
    int64_t xStride = 0; ///< Along a row.
    int64_t yStride = 0;
    int64_t biasStride = 0;
    MatrixStrides weight = {}; ///< For a weight in panels, these are the strides that it has once it is dequantised.

    static LinearShape Of(const Mki::LaunchParam &launch);
    static int64_t RowsOf(const Mki::LaunchParam &launch);

    bool IsEmpty() const { return rows == 0 || columns == 0; }
};
MKI_FIELDS(LinearShape, rows, columns, depth, xRows, yRows, xStride, yStride, biasStride, weight);

/// The strides of one matrix of a weight, as `LinearShape` has them.
MatrixStrides StridesOfWeight(const Mki::TensorDesc &weight);

/// Checks the dtypes of x, the weight, the bias and the result.
Mki::Status CheckLinearDtypes(const Mki::LaunchParam &launch, size_t biasInput, Mki::TensorDType outDtype);

/// The call as the kernels that Linear shares with MatMul see it.
MatrixProduct LinearProductOf(const Mki::LaunchParam &launch);

/// The memory of a launch.
struct LinearOperands {
    const void *x = nullptr;
    const std::byte *weight = nullptr;
    const void *bias = nullptr; ///< Null if there is none.
    void *y = nullptr;
    Mki::TensorDType xDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType weightDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType biasDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType yDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::Encoding encoding = {}; ///< Of the weight.

    static LinearOperands Of(const Mki::KernelArgs &args, size_t biasInput = BIAS);
};

} // namespace AsdOps::PanelGemm
