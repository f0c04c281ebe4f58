#include <algorithm>

#include "kernels/common/cpu/prefetch.h"
#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/short_dots/tiling/short_dots_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mat_mul/short_dots/short_dots_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/mat_mul/block_view-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MatMulOp::HWY_NAMESPACE {
namespace {

constexpr int64_t kPrefetchBytes = 2048;

using DotParts = float[kFloatLanes * kFloatLanes];

// Each lane gets the sum of one vector of `parts`. Transposing takes fewer shuffles than adding up each by itself.
HWY_INLINE FloatVector AddUpEach(const DotParts &parts)
{
    FloatVector square[kFloatLanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloatLanes; ++i) {
        square[i] = hn::Load(FloatLanes(), parts + i * kFloatLanes);
    }
    Impl::TransposeSquare(square);
#pragma GCC unroll 16
    for (int64_t i = 1; i < kFloatLanes; ++i) {
        square[0] = hn::Add(square[0], square[i]);
    }
    return square[0];
}

template <class T>
void TakeShortDotsOf(const MatrixProduct &product, const ProductOperands &operands, int64_t begin, int64_t end)
{
    const FloatLanes d;
    const OutputBlock wholeOutput = {};
    const BlockView view = {product, operands, wholeOutput};
    const int64_t wholeTerms = (product.depth - 1) / kFloatLanes * kFloatLanes;
    const int64_t lastTerms = product.depth - wholeTerms;
    const int64_t leftStep = product.batch.strides[MatrixProduct::kLeft][0];
    const int64_t rightStep = product.batch.strides[MatrixProduct::kRight][0];
    int64_t matrix = begin / product.columns;
    int64_t column = begin % product.columns;
    HWY_ALIGN DotParts parts = {};
    for (int64_t first = begin; first < end; first += kFloatLanes) {
        const int64_t count = std::min(kFloatLanes, end - first);
        for (int64_t i = 0; i < count; ++i) {
            const T *left = static_cast<const T *>(operands.left) + matrix * leftStep;
            const T *right =
                static_cast<const T *>(operands.right) + matrix * rightStep + column * product.right.column;
            Prefetch<Cache::L1>(right, kPrefetchBytes);
            FloatVector part = hn::MulAdd(LoadLanes(d, left + wholeTerms, lastTerms),
                                          LoadLanes(d, right + wholeTerms, lastTerms), hn::Zero(d));
            for (int64_t k = 0; k < wholeTerms; k += kFloatLanes) {
                part = hn::MulAdd(LoadLanes(d, left + k), LoadLanes(d, right + k), part);
            }
            hn::Store(part, d, parts + i * kFloatLanes);
            if (++column == product.columns) {
                column = 0;
                ++matrix;
            }
        }
        HWY_ALIGN float sums[kFloatLanes];
        hn::Store(AddUpEach(parts), d, sums);
        view.Finish(0, first, 1, count, sums, kFloatLanes);
    }
}

void TakeShortDots(const MatrixProduct &product, const ProductOperands &operands, int64_t begin, int64_t end)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.factorDtype,
                                       [&]<class T>() { TakeShortDotsOf<T>(product, operands, begin, end); });
}

} // namespace
} // namespace AsdOps::MatMulOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MatMulOp {

HWY_EXPORT(TakeShortDots);

Mki::Status MatMulShortDotsOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<MatMulShortDotsTilingData>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        HWY_DYNAMIC_DISPATCH(TakeShortDots)(tiling.product, operands, begin, end);
    });
    return {};
}

} // namespace AsdOps::MatMulOp
#endif
