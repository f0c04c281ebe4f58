#include <algorithm>
#include <array>

#include "kernels/common/cpu/prefetch.h"
#include "kernels/linear/dots/tiling/dots_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/dots/dots_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/panel_gemm/cpu/store_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearOp::HWY_NAMESPACE {
using namespace PanelGemm::HWY_NAMESPACE;
namespace {

using Tiling = LinearDotsTilingData;

constexpr int64_t kColumns = 8; // so many rows of the weight are read side by side
constexpr int64_t kColumnsPerStep = 16 * kColumns;
constexpr int64_t kPrefetchBytes = 512;
constexpr int64_t kMaxRows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 3 : 1;

template <class T> struct Dots {
    const float *x = nullptr;
    int64_t xStride = 0;
    std::array<const T *, kColumns> weights = {};
    int64_t depth = 0;
    float *to = nullptr;
    int64_t apart = 0; // the columns from one cursor to the next
};

template <class T, int64_t Rows> void DotMicroKernel(const Dots<T> &dots)
{
    const FloatLanes d;
    double totals[Rows * kColumns] = {};
    for (int64_t k = 0; k < dots.depth;) {
        FloatVector sums[Rows * kColumns];
#pragma GCC unroll 24
        for (FloatVector &sum : sums) {
            sum = hn::Zero(d);
        }
        const auto addTerms = [&](auto... count) HWY_ATTR {
#pragma GCC unroll 8
            for (int64_t column = 0; column < kColumns; ++column) {
                const T *at = dots.weights[column] + k;
                Prefetch<Cache::L1>(at, kPrefetchBytes);
                const FloatVector weights = LoadLastLanes(at, count...);
#pragma GCC unroll 4
                for (int64_t row = 0; row < Rows; ++row) {
                    FloatVector &sum = sums[row * kColumns + column];
                    sum = hn::MulAdd(LoadLastLanes(dots.x + row * dots.xStride + k, count...), weights, sum);
                }
            }
        };
        const int64_t end = std::min(k + kTermsPerKBlock * kFloatLanes, dots.depth);
        for (; k + kFloatLanes <= end; k += kFloatLanes) {
            addTerms();
        }
        if (k != end) {
            addTerms(end - k);
            k = end;
        }
#pragma GCC unroll 24
        for (int64_t i = 0; i < Rows * kColumns; ++i) {
            totals[i] += hn::ReduceSum(d, sums[i]);
        }
    }
    for (int64_t i = 0; i < Rows * kColumns; ++i) {
        dots.to[i / kColumns * kColumnsPerStep + i % kColumns * dots.apart] = static_cast<float>(totals[i]);
    }
}

// Each cursor takes neighbouring columns in turn, so that it keeps reading sequentially when a short column ends.
template <class T>
void DotColumns(const Tiling &tiling, const T *weight, const float *x, int64_t first, const Sums &sums)
{
    const LinearShape &shape = tiling.shape;
    Dots<T> dots = {.xStride = tiling.widenedStride, .depth = shape.depth, .apart = CeilDiv(sums.columns, kColumns)};
    for (int64_t cursor = 0; cursor < kColumns; ++cursor) { // the last column stands in for those that are missing
        const int64_t column = std::min(first + cursor * dots.apart, sums.columns - 1);
        dots.weights[cursor] = weight + (sums.firstColumn + column) * shape.weight.column;
    }
    for (int64_t row = 0; row < shape.rows;) {
        const int64_t rows = std::min(shape.rows - row, kMaxRows);
        dots.x = x + row * dots.xStride;
        dots.to = sums.values + row * sums.stride + first;
        (rows == kMaxRows ? DotMicroKernel<T, kMaxRows>
         : rows == 2      ? DotMicroKernel<T, (kMaxRows + 1) / 2>
                          : DotMicroKernel<T, 1>)(dots);
        row += rows;
    }
}

void WidenX(const Tiling &tiling, const LinearOperands &operands, float *to)
{
    const LinearShape &shape = tiling.shape;
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.xDtype, [&]<class T>() {
        for (int64_t row = 0; row < shape.rows; ++row) {
            const MatrixView<const T> x = {static_cast<const T *>(operands.x) + shape.xRows.Offset(row),
                                           {0, shape.xStride}};
            WidenMatrix(x, 1, shape.depth, to + row * tiling.widenedStride, 0);
        }
    });
}

void MultiplyColumns(const Tiling &tiling, const LinearOperands &operands, const float *x, int64_t begin, int64_t end)
{
    HWY_ALIGN float values[Tiling::kMaxCpuRows * kColumnsPerStep];
    std::fill_n(values, tiling.shape.rows * kColumnsPerStep, 0.0F);
    for (int64_t column = begin; column < end; column += kColumnsPerStep) {
        const Sums sums = {
            values, kColumnsPerStep, 0, tiling.shape.rows, column, std::min(kColumnsPerStep, end - column)};
        Mki::VisitDtype<Mki::kFloatDtypes>(operands.weightDtype, [&]<class T>() {
            for (int64_t first = 0; first * kColumns < sums.columns; ++first) {
                DotColumns(tiling, reinterpret_cast<const T *>(operands.weight), x, first, sums);
            }
        });
        StoreSums(tiling.shape, operands, sums);
    }
}

} // namespace
} // namespace AsdOps::LinearOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::LinearOp {

HWY_EXPORT(WidenX);
HWY_EXPORT(MultiplyColumns);

Mki::Status LinearDotsOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<LinearDotsTilingData>();
    if (tiling.shape.IsEmpty()) {
        return {};
    }
    const auto operands = LinearOperands::Of(args);
    auto *x = ScratchPart<float>(args);
    HWY_DYNAMIC_DISPATCH(WidenX)(tiling, operands, x);
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        HWY_DYNAMIC_DISPATCH(MultiplyColumns)(tiling, operands, x, begin, end);
    });
    return {};
}

} // namespace AsdOps::LinearOp
#endif
