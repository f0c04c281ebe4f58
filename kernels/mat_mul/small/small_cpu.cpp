#include <algorithm>

#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/small/tiling/small_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mat_mul/small/small_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/mat_mul/block_view-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MatMulOp::HWY_NAMESPACE {
namespace {

constexpr int64_t kSide = MatMulSmallTilingData::kMaxExtent;
constexpr int64_t kRowsAtOnce = 4; // their chains of additions overlap
static_assert(kSide % kFloatLanes == 0 && kSide % kRowsAtOnce == 0);

struct Squares {
    HWY_ALIGN float left[kSide * kSide];
    HWY_ALIGN float right[kSide * kSide];
    HWY_ALIGN float sums[kSide * kSide];
};

void MultiplySquares(Squares &squares, int64_t rows, int64_t columns, int64_t depth)
{
    const FloatLanes d;
    for (int64_t row = 0; row < rows; row += kRowsAtOnce) {
        for (int64_t column = 0; column < columns; column += kFloatLanes) {
            FloatVector sums[kRowsAtOnce] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
            const float *left = squares.left + row * kSide;
            for (int64_t k = 0; k < depth; ++k) {
                const FloatVector right = hn::Load(d, squares.right + k * kSide + column);
#pragma GCC unroll 4
                for (int64_t i = 0; i < kRowsAtOnce; ++i) {
                    sums[i] = hn::MulAdd(hn::Set(d, left[i * kSide + k]), right, sums[i]);
                }
            }
#pragma GCC unroll 4
            for (int64_t i = 0; i < kRowsAtOnce; ++i) {
                hn::Store(sums[i], d, squares.sums + (row + i) * kSide + column);
            }
        }
    }
}

template <class T>
void MultiplySmallOf(const MatrixProduct &product, const ProductOperands &operands, int64_t begin, int64_t end)
{
    Squares squares;
    std::fill_n(squares.left, RoundUp(std::min(product.rows, kSide), kRowsAtOnce) * kSide, 0.0F);
    const int64_t blocksPerProduct = CeilDiv(product.rows, kSide);
    OutputBlock block = {.row = begin % blocksPerProduct * kSide};
    const BlockView view = {product, operands, block};
    for (int64_t index = begin / blocksPerProduct; begin < end; ++index, block.row = 0) {
        block.matrices = product.BatchOffsets(index);
        WidenMatrix(view.Right<T>(), product.depth, product.columns, squares.right, kSide);
        for (; block.row < product.rows && begin < end; block.row += kSide, ++begin) {
            const int64_t rows = std::min(kSide, product.rows - block.row);
            WidenMatrix(view.Left<T>(), rows, product.depth, squares.left, kSide);
            MultiplySquares(squares, rows, product.columns, product.depth);
            view.Finish(0, 0, rows, product.columns, squares.sums, kSide);
        }
    }
}

void MultiplySmall(const MatrixProduct &product, const ProductOperands &operands, int64_t begin, int64_t end)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.factorDtype,
                                       [&]<class T>() { MultiplySmallOf<T>(product, operands, begin, end); });
}

} // namespace
} // namespace AsdOps::MatMulOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MatMulOp {

HWY_EXPORT(MultiplySmall);

Mki::Status MatMulSmallOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<MatMulSmallTilingData>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        HWY_DYNAMIC_DISPATCH(MultiplySmall)(tiling.product, operands, begin, end);
    });
    return {};
}

} // namespace AsdOps::MatMulOp
#endif
