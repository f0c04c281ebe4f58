#pragma once

// The epilogue of Linear's GPU kernels: add the bias, and round into y.

#include "kernels/common/cuda/any_float.cuh"
#include "kernels/shared/panel_gemm/linear_call.h"

namespace AsdOps::PanelGemm {

/// Adds the bias, and rounds the sum into y if that has such an element.
__device__ inline void StoreSum(const LinearShape &shape, const LinearOperands &operands, int64_t row, int64_t column,
                                float sum)
{
    if (row >= shape.rows || column >= shape.columns) {
        return;
    }
    if (operands.bias != nullptr) {
        sum += AnyFloats{operands.bias, operands.biasDtype}[column * shape.biasStride];
    }
    const int64_t offset = shape.yRows.Offset(row) + column * shape.yStride;
    VisitFloatDtype(operands.yDtype, [&]<class T>() { static_cast<T *>(operands.y)[offset] = Narrow<T>(sum); });
}

} // namespace AsdOps::PanelGemm
