#include <algorithm>

#include "kernels/mat_mul/few_rows/tiling/few_rows_tiling.h"
#include "kernels/mat_mul/mat_mul_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mat_mul/few_rows/few_rows_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/mat_mul/block_view-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MatMulOp::HWY_NAMESPACE {
namespace {

using Tiling = MatMulFewRowsTilingData;

// Dot products are taken for this many columns together, and gathered for this many before they are stored.
constexpr int64_t kDotColumns = 4;
constexpr int64_t kDotRows = kRegisterVectors == 4 ? Tiling::kRowsAtOnce : 2; // as the registers allow
constexpr int64_t kGatheredColumns = 64;

// This micro-kernel takes columns that are `apart`, so that the next call continues to read each of them sequentially.
// Columns from `columns` on repeat the last one.
template <int64_t Rows, class T>
void DotMicroKernel(MatrixView<const T> left, MatrixView<const T> right, int64_t columns, int64_t apart, int64_t terms,
                    float *dots)
{
    const FloatLanes d;
    const T *vectors[kDotColumns];
    for (int64_t column = 0; column < kDotColumns; ++column) {
        vectors[column] = right.From(0, std::min(column * apart, columns - 1)).data;
    }
    FloatVector sums[Rows * kDotColumns];
#pragma GCC unroll 16
    for (FloatVector &sum : sums) {
        sum = hn::Zero(d);
    }
    const auto addTerms = [&](int64_t k, auto... count) HWY_ATTR __attribute__((always_inline)) {
        FloatVector rights[kDotColumns];
#pragma GCC unroll 4
        for (int64_t column = 0; column < kDotColumns; ++column) {
            rights[column] = LoadLastLanes(vectors[column] + k, count...);
        }
#pragma GCC unroll 4
        for (int64_t row = 0; row < Rows; ++row) {
            const FloatVector factor = LoadLastLanes(left.data + row * left.strides.row + k, count...);
#pragma GCC unroll 4
            for (int64_t column = 0; column < kDotColumns; ++column) {
                sums[row * kDotColumns + column] = hn::MulAdd(factor, rights[column], sums[row * kDotColumns + column]);
            }
        }
    };
    int64_t k = 0;
    for (; k + kFloatLanes <= terms; k += kFloatLanes) {
        addTerms(k);
    }
    if (k < terms) {
        addTerms(k, terms - k);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < Rows * kDotColumns; ++i) {
        dots[i / kDotColumns * kGatheredColumns + i % kDotColumns * apart] = hn::ReduceSum(d, sums[i]);
    }
}

template <class T>
void DotColumns(MatrixView<const T> left, MatrixView<const T> right, int64_t rows, int64_t columns, int64_t apart,
                int64_t terms, float *dots)
{
    for (int64_t row = 0; row < rows;) {
        const int64_t taken = rows - row >= kDotRows ? kDotRows : std::min<int64_t>(rows - row, 2);
        const auto microKernel = taken == kDotRows ? DotMicroKernel<kDotRows, T>
                                 : taken == 2      ? DotMicroKernel<2, T>
                                                   : DotMicroKernel<1, T>;
        microKernel(left.From(row, 0), right, columns, apart, terms, dots + row * kGatheredColumns);
        row += taken;
    }
}

template <class T> void TakeDots(const BlockView &view)
{
    constexpr int64_t kTermsPerVectorKBlock = kTermsPerKBlock * kFloatLanes; // each lane has a K block of its own
    const OutputBlock &block = view.block;
    const int64_t depth = view.product.depth;
    HWY_ALIGN float dots[Tiling::kMaxRows * kGatheredColumns];
    HWY_ALIGN float kept[2 * std::size(dots)];
    std::fill_n(dots, block.rows * kGatheredColumns, 0.0F);
    for (int64_t first = 0; first < block.columns; first += kGatheredColumns) {
        const int64_t columns = std::min(kGatheredColumns, block.columns - first);
        const int64_t apart = CeilDiv(columns, kDotColumns);
        for (int64_t k = 0; k < depth; k += kTermsPerVectorKBlock) {
            const int64_t terms = std::min(kTermsPerVectorKBlock, depth - k);
            for (int64_t column = 0; column < apart; ++column) {
                DotColumns(view.Left<T>().From(0, k), view.Right<T>().From(k, first + column), block.rows,
                           columns - column, apart, terms, dots + column);
            }
            MergeKBlock({k / kTermsPerVectorKBlock, k + terms == depth}, dots, kept, block.rows * kGatheredColumns);
        }
        view.Finish(0, first, block.rows, columns, dots, kGatheredColumns);
    }
}

// Adds `Terms` rows of `right`, each times its factor in `strip`, to each row of `sums`.
template <int64_t Terms, class T>
HWY_INLINE void AddScaledRows(const float *strip, MatrixView<const T> right, int64_t rows, int64_t columns, float *sums,
                              int64_t stride)
{
    const FloatLanes d;
    const auto addColumns = [&](int64_t column, auto... count) HWY_ATTR __attribute__((always_inline)) {
        FloatVector rights[Terms];
#pragma GCC unroll 8
        for (int64_t k = 0; k < Terms; ++k) {
            rights[k] = LoadLanes(d, right.data + k * right.strides.row + column, count...);
        }
        for (int64_t row = 0; row < rows; ++row) {
            // The sum so far comes last, so that one call's terms need not wait for those of the call before.
            FloatVector some = hn::Mul(hn::Set(d, strip[row * kStripStride]), rights[0]);
#pragma GCC unroll 8
            for (int64_t k = 1; k < Terms; ++k) {
                some = hn::MulAdd(hn::Set(d, strip[row * kStripStride + k]), rights[k], some);
            }
            float *sum = sums + row * stride + column;
            hn::Store(hn::Add(hn::Load(d, sum), some), d, sum);
        }
    };
    int64_t column = 0;
    for (; column + kFloatLanes <= columns; column += kFloatLanes) {
        addColumns(column);
    }
    if (column < columns) {
        addColumns(column, columns - column);
    }
}

template <class T> void ScaleAndAddRows(const BlockView &view, float *sums)
{
    constexpr int64_t kTermsAtOnce = 8;
    const OutputBlock &block = view.block;
    const int64_t depth = view.product.depth;
    const int64_t stride = RoundUp(block.columns, kFloatLanes);
    const int64_t count = block.rows * stride;
    // Where rows have no gaps between them, a row's last vector may run on into the next ones, and need not be partial.
    const int64_t rowLength = view.product.columns;
    const bool hasGaps = view.product.right.row != rowLength;
    const int64_t termsWithRoom = hasGaps ? 0 : depth - CeilDiv(stride - block.columns, rowLength);
    HWY_ALIGN float strip[Tiling::kMaxRows * kStripStride];
    for (int64_t first = 0; first < depth; first += kTermsPerKBlock) {
        const int64_t terms = std::min(kTermsPerKBlock, depth - first);
        WidenMatrix(view.Left<T>().From(0, first), block.rows, terms, strip, kStripStride);
        std::fill_n(sums, count, 0.0F);
        const MatrixView<const T> right = view.Right<T>().From(first, 0);
        const auto columnsUpTo = [&](int64_t end) { return first + end <= termsWithRoom ? stride : block.columns; };
        int64_t k = 0;
        for (; k + kTermsAtOnce <= terms; k += kTermsAtOnce) {
            AddScaledRows<kTermsAtOnce>(strip + k, right.From(k, 0), block.rows, columnsUpTo(k + kTermsAtOnce), sums,
                                        stride);
        }
        for (; k < terms; ++k) {
            AddScaledRows<1>(strip + k, right.From(k, 0), block.rows, columnsUpTo(k + 1), sums, stride);
        }
        MergeKBlock({first / kTermsPerKBlock, first + terms == depth}, sums, sums + count, count);
    }
    view.Finish(0, 0, block.rows, block.columns, sums, stride);
}

void MultiplyFewRows(const Tiling &tiling, const ProductOperands &operands, const OutputBlock &block, float *scratch)
{
    const BlockView view = {tiling.product, operands, block};
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.factorDtype, [&]<class T>() {
        tiling.takesDots ? TakeDots<T>(view) : ScaleAndAddRows<T>(view, scratch);
    });
}

} // namespace
} // namespace AsdOps::MatMulOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MatMulOp {

HWY_EXPORT(MultiplyFewRows);

Mki::Status MatMulFewRowsOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<MatMulFewRowsTilingData>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    tiling.split.ForEachBlock(args, tiling.product, [&](const OutputBlock &block, std::byte *scratch) {
        HWY_DYNAMIC_DISPATCH(MultiplyFewRows)(tiling, operands, block, reinterpret_cast<float *>(scratch));
    });
    return {};
}

} // namespace AsdOps::MatMulOp
#endif
