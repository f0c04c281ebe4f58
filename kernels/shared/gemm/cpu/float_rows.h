#pragma once

// matrix-inl.h's copies for a dtype that is known only at run time. They are compiled once, for all their callers.

#include "kernels/common/tensor_view.h"
#include "kernels/shared/gemm/matrix_product.h"

namespace AsdOps::Gemm {

/// Some rows of floats, which start `offset` elements into a tensor.
struct FloatMatrix {
    const TensorView &tensor;
    int64_t offset;
    MatrixStrides strides;
    int64_t rows;
    int64_t columns;
};

/// Each row of `to` is filled up to whole vectors with zeros.
void WidenRows(const FloatMatrix &from, float *to, int64_t toStride);
/// Each row of `from` has whole vectors.
void NarrowRows(const float *from, int64_t fromStride, const FloatMatrix &to);
void ZeroRows(const FloatMatrix &to);

} // namespace AsdOps::Gemm
