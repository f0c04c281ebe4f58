#include "kernels/shared/gemm/matrix_product.h"

namespace AsdOps::Gemm {
namespace {

void MoveLastBatchAxisIntoRows(MatrixProduct &product)
{
    Layout &batch = product.batch;
    const size_t last = batch.dims.size() - 1;
    const auto continuesRows = [&](size_t operand, const MatrixStrides &strides) {
        return product.rows == 1 || batch.strides[operand][last] == strides.row * product.rows;
    };
    if (batch.dims[last] == 1 || batch.strides[MatrixProduct::kRight][last] != 0 ||
        !continuesRows(MatrixProduct::kOut, product.out) || !continuesRows(MatrixProduct::kLeft, product.left) ||
        !continuesRows(MatrixProduct::kBias, product.bias)) {
        return;
    }
    if (product.rows == 1) {
        product.out.row = batch.strides[MatrixProduct::kOut][last];
        product.left.row = batch.strides[MatrixProduct::kLeft][last];
        product.bias.row = batch.strides[MatrixProduct::kBias][last];
    }
    product.rows *= batch.dims[last];
    batch.dims[last] = 1;
    batch = batch.Collapsed();
}

} // namespace

MatrixProduct MatrixProduct::Transposed() const
{
    MatrixProduct transposed = {.rows = columns,
                                .columns = rows,
                                .depth = depth,
                                .out = out.Transposed(),
                                .left = right.Transposed(),
                                .right = left.Transposed(),
                                .bias = bias.Transposed(),
                                .batch = batch,
                                .isTransposed = !isTransposed};
    transposed.batch.strides[kLeft] = batch.strides[kRight];
    transposed.batch.strides[kRight] = batch.strides[kLeft];
    return transposed;
}

MatrixProduct MatrixProduct::Simplified() const
{
    if (rows == 0 || columns == 0 || batch.Count() == 0) {
        MatrixProduct none;
        none.batch.dims.push_back(0);
        return none;
    }
    MatrixProduct simple = *this;
    simple.batch = batch.Collapsed();
    MoveLastBatchAxisIntoRows(simple);
    if (simple.rows == 1) {
        simple.out.row = simple.left.row = simple.bias.row = 1;
    }
    if (columns == 1) {
        simple.out.column = simple.right.column = simple.bias.column = 1;
    }
    if (depth == 1) {
        simple.left.column = simple.right.row = 1;
    }
    return simple;
}

double MatrixProduct::MultiplyAdds() const
{
    return static_cast<double>(batch.Count() * rows * columns) * static_cast<double>(depth);
}

} // namespace AsdOps::Gemm
