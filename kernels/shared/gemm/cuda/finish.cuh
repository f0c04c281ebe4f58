#pragma once

// The epilogue of a GPU kernel for a `MatrixProduct`.

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/long_sums.cuh"
#include "kernels/shared/gemm/operands.h"

namespace AsdOps::Gemm {

/// Adds the bias to the sums of `N` neighbouring columns, and rounds those that exist into the output.
template <int N>
__device__ void Finish(const MatrixProduct &product, const ProductOperands &operands, const Offsets &matrices,
                       int64_t row, int64_t column, Packet<float, N> sums)
{
    if (row >= product.rows || column >= product.columns) {
        return;
    }
    const auto count = static_cast<int>(min(int64_t{N}, product.columns - column));
    if (operands.bias != nullptr) {
        const int64_t offset = matrices[MatrixProduct::kBias] + product.bias.Offset(row, column);
        VisitFloatDtype(operands.biasDtype, [&]<class T>() {
            const auto bias =
                Packet<T, N>::Load(static_cast<const T *>(operands.bias) + offset, product.bias.column, count);
            for (int i = 0; i < N; ++i) {
                sums.values[i] += Widen<T>(bias.values[i]);
            }
        });
    }
    const int64_t offset = matrices[MatrixProduct::kOut] + product.out.Offset(row, column);
    VisitFloatDtype(operands.outDtype, [&]<class T>() {
        Packet<T, N> results;
        for (int i = 0; i < N; ++i) {
            results.values[i] = Narrow<T>(sums.values[i]);
        }
        results.Store(static_cast<T *>(operands.out) + offset, product.out.column, count);
    });
}

} // namespace AsdOps::Gemm
