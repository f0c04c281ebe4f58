#include <algorithm>

#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/small/tiling/small_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mat_mul/small/small_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/mat_mul/block_view-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

constexpr int64_t kSide = MatMulSmallTilingData::kMostExtent;
constexpr int64_t kRowsAtOnce = 4; // their chains of additions overlap
static_assert(kSide % kFloatLanes == 0 && kSide % kRowsAtOnce == 0);

struct Squares {
    HWY_ALIGN float left[kSide * kSide];
    HWY_ALIGN float right[kSide * kSide];
    HWY_ALIGN float sums[kSide * kSide];
};

template <class T> void MultiplyOne(const BlockView &view, Squares &squares)
{
    const FloatLanes d;
    const MatrixProduct &product = view.product;
    WidenMatrix(view.Left<T>(), product.rows, product.depth, squares.left, kSide);
    WidenMatrix(view.Right<T>(), product.depth, product.columns, squares.right, kSide);
    for (int64_t row = 0; row < product.rows; row += kRowsAtOnce) {
        for (int64_t column = 0; column < product.columns; column += kFloatLanes) {
            FloatVector sums[kRowsAtOnce] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
            for (int64_t k = 0; k < product.depth; ++k) {
                const FloatVector right = hn::Load(d, squares.right + k * kSide + column);
#pragma GCC unroll 4
                for (int64_t i = 0; i < kRowsAtOnce; ++i) {
                    sums[i] = hn::MulAdd(hn::Set(d, squares.left[(row + i) * kSide + k]), right, sums[i]);
                }
            }
#pragma GCC unroll 4
            for (int64_t i = 0; i < kRowsAtOnce; ++i) {
                hn::Store(sums[i], d, squares.sums + (row + i) * kSide + column);
            }
        }
    }
    view.Finish(0, 0, product.rows, product.columns, squares.sums, kSide);
}

void MultiplySmall(const MatrixProduct &product, const ProductOperands &operands, int64_t begin, int64_t end)
{
    Squares squares;
    std::fill_n(squares.left, RoundUp(product.rows, kRowsAtOnce) * kSide, 0.0F);
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.factorDtype, [&]<class T>() {
        for (int64_t index = begin; index < end; ++index) {
            MultiplyOne<T>({product, operands, {.matrices = product.BatchOffsets(index)}}, squares);
        }
    });
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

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

} // namespace AsdOps
#endif
