// What a CPU kernel reads and writes for one block of the output.

#if defined(MKI_BLOCK_VIEW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_BLOCK_VIEW_INL_H
#undef MKI_BLOCK_VIEW_INL_H
#else
#define MKI_BLOCK_VIEW_INL_H
#endif

#include "kernels/mat_mul/blocks.h"
#include "kernels/mat_mul/operands.h"
#include "kernels/shared/gemm/cpu/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MatMulOp::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;

/// Rows and columns count from the block's corner.
struct BlockView {
    const MatrixProduct &product;
    const ProductOperands &operands;
    const OutputBlock &block;

    template <class T> MatrixView<const T> Left() const
    {
        return Matrix<const T>(operands.left, MatrixProduct::kLeft, product.left).From(block.row, 0);
    }
    template <class T> MatrixView<const T> Right() const
    {
        return Matrix<const T>(operands.right, MatrixProduct::kRight, product.right).From(0, block.column);
    }

    /// The output, if sums need no finishing and can be stored there as they are. Otherwise its data is null.
    MatrixView<float> PlainOutput() const
    {
        if (operands.bias != nullptr || operands.outDtype != Mki::TENSOR_DTYPE_FLOAT || product.out.column != 1) {
            return {};
        }
        return Matrix<float>(operands.out, MatrixProduct::kOut, product.out).From(block.row, block.column);
    }

    /// Adds the bias to `sums [rows, columns]`, whose rows are whole vectors, and rounds them into the output.
    void Finish(int64_t row, int64_t column, int64_t rows, int64_t columns, float *sums, int64_t stride) const
    {
        // These are tables because `VisitDtype` cannot inline its visitor here, which would cost small register blocks
        // much of their time.
        using Step = void (BlockView::*)(int64_t, int64_t, int64_t, int64_t, float *, int64_t) const;
        static_assert(Mki::TENSOR_DTYPE_FLOAT == 1 && Mki::TENSOR_DTYPE_FLOAT16 == 2 && Mki::TENSOR_DTYPE_BF16 == 3);
        static constexpr Step kAddBias[] = {nullptr, &BlockView::AddBias<float>, &BlockView::AddBias<Mki::fp16_t>,
                                            &BlockView::AddBias<Mki::bf16_t>};
        static constexpr Step kStore[] = {nullptr, &BlockView::Store<float>, &BlockView::Store<Mki::fp16_t>,
                                          &BlockView::Store<Mki::bf16_t>};
        if (operands.bias != nullptr) {
            (this->*kAddBias[operands.biasDtype])(block.row + row, block.column + column, rows, columns, sums, stride);
        }
        (this->*kStore[operands.outDtype])(block.row + row, block.column + column, rows, columns, sums, stride);
    }

private:
    template <class T>
    void AddBias(int64_t row, int64_t column, int64_t rows, int64_t columns, float *sums, int64_t stride) const
    {
        const auto bias = Matrix<const T>(operands.bias, MatrixProduct::kBias, product.bias);
        AddMatrix(bias.From(row, column), rows, columns, sums, stride);
    }

    template <class T>
    void Store(int64_t row, int64_t column, int64_t rows, int64_t columns, float *sums, int64_t stride) const
    {
        const auto out = Matrix<T>(operands.out, MatrixProduct::kOut, product.out);
        NarrowMatrix(sums, stride, rows, columns, out.From(row, column));
    }

    template <class T, class Void> MatrixView<T> Matrix(Void *data, size_t operand, MatrixStrides strides) const
    {
        return {static_cast<T *>(data) + block.matrices[operand], strides};
    }
};

} // namespace AsdOps::MatMulOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
