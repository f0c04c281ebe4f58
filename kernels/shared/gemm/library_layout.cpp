#include "kernels/shared/gemm/library_layout.h"

#include <algorithm>

namespace AsdOps::Gemm {
using namespace Mki;
namespace {

bool IsPlain(MatrixStrides strides, int64_t rows, int64_t columns, int64_t batchStride)
{
    if (strides.column != 1) {
        strides = strides.Transposed();
        std::swap(rows, columns);
    }
    return strides.column == 1 && strides.row >= columns && (batchStride == 0 || batchStride / rows >= strides.row);
}

} // namespace

Verdict CheckLibraryLayout(const LaunchParam &launch, const MatrixProduct &product)
{
    const auto batchStride = [&](size_t operand) { return product.batch.strides[operand][0]; };
    if (product.batch.dims.size() > 1) {
        return Verdict::Refuse("the batch has {0} axes that do not merge, needs one", std::ssize(product.batch.dims));
    }
    if (std::max({product.batch.Count(), product.rows, product.columns, product.depth, product.left.row,
                  product.left.column, product.right.row, product.right.column, product.out.row}) > INT32_MAX) {
        return Verdict::Refuse("needs extents, and strides within a matrix, below 2^31");
    }
    if (!IsPlain(product.left, product.rows, product.depth, batchStride(MatrixProduct::kLeft)) ||
        !IsPlain(product.right, product.depth, product.columns, batchStride(MatrixProduct::kRight))) {
        return Verdict::Refuse("needs the matrices of both factors to lie apart, with contiguous rows or columns");
    }
    const bool isBatched = product.batch.dims[0] > 1;
    if (product.out.column != 1 ||
        !IsPlain(product.out, product.rows, product.columns, isBatched ? batchStride(MatrixProduct::kOut) : 0)) {
        return Verdict::Refuse("needs the matrices of y to lie apart, with contiguous rows");
    }
    if (isBatched && batchStride(MatrixProduct::kLeft) == 0 && batchStride(MatrixProduct::kRight) == 0) {
        return Verdict::Refuse("both factors are broadcast over the batch");
    }
    const TensorDType outDtype = launch.GetOutDesc(0).dtype;
    if (outDtype != TENSOR_DTYPE_FLOAT && outDtype != launch.GetInDesc(kLeftInput).dtype) {
        return Verdict::Refuse("needs y to be float32 or to have the dtype of the factors");
    }
    if (launch.HasInTensor(kBiasInput) && (launch.GetInDesc(kBiasInput).dtype != outDtype || product.bias.row != 0 ||
                                           product.bias.column != 1 || batchStride(MatrixProduct::kBias) != 0)) {
        return Verdict::Refuse("needs the bias to be one contiguous row with the dtype of y");
    }
    return Verdict::Accept();
}

} // namespace AsdOps::Gemm
