// The building blocks of a float32 GEMM on a CPU: packing and the micro-kernel.
//
// The left factor is packed a strip at a time: `kRegisterRows` rows, `kStripStride` floats apart. The right factor is
// packed in panels of `kRegisterColumns` columns, each row-major with no gaps. `RunMicroKernel` takes a strip and a
// panel.

#if defined(MKI_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_GEMM_INL_H
#undef MKI_GEMM_INL_H
#else
#define MKI_GEMM_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/shared/gemm/cpu/long_sums-inl.h"
#include "kernels/shared/gemm/cpu/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Gemm::HWY_NAMESPACE {

/// The register block's accumulators take three quarters of the vector registers.
inline constexpr int64_t kRegisterVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int64_t kRegisterColumns = kRegisterVectors * kFloatLanes;
inline constexpr int64_t kRegisterBlockSize = kRegisterRows * kRegisterColumns;
static_assert(kMaxRegisterColumns % kRegisterColumns == 0);

/// Cache lines to prefetch, `step` bytes apart. The addresses need not be valid.
struct PrefetchCursor {
    uintptr_t address = 0;
    int64_t step = 0;
};

/// The micro-kernel computes `to = earlier + strip × panel`, with rows that are `kRegisterColumns` apart unless
/// `toStride` says otherwise.
struct MicroKernelArgs {
    /// Each cursor prefetches one cache line for this many terms. A burst of prefetches would stall the arithmetic.
    static constexpr int64_t kTermsPerLine = 16;

    const float *strip = nullptr;
    const float *panel = nullptr;
    int64_t terms = 0;
    const float *earlier = nullptr; ///< Null for none.
    float *to = nullptr;
    int64_t toStride = kRegisterColumns;
    std::array<PrefetchCursor, 3> prefetches = {};
};

namespace Impl {

template <int64_t Rows, int64_t Vectors> void MicroKernel(const MicroKernelArgs &args)
{
    const FloatLanes d;
    FloatVector sums[Rows * Vectors];
#pragma GCC unroll 24
    for (FloatVector &sum : sums) {
        sum = hn::Zero(d);
    }
    const float *left = args.strip;
    const float *right = args.panel;
    const float *const end = left + args.terms;
    for (int64_t line = 0; left != end; ++line) {
        for (const PrefetchCursor &cursor : args.prefetches) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its tensor
            __builtin_prefetch(reinterpret_cast<const void *>(cursor.address + line * cursor.step), 0, 2);
        }
        for (const float *stop = left + std::min(MicroKernelArgs::kTermsPerLine, end - left); left != stop;
             ++left, right += kRegisterColumns) {
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                sums[i] = hn::MulAdd(hn::Set(d, left[i / Vectors * kStripStride]),
                                     hn::Load(d, right + i % Vectors * kFloatLanes), sums[i]);
            }
        }
    }
    if (const float *earlier = args.earlier) {
#pragma GCC unroll 24
        for (int64_t i = 0; i < Rows * Vectors; ++i) {
            sums[i] =
                hn::Add(sums[i], hn::Load(d, earlier + i / Vectors * kRegisterColumns + i % Vectors * kFloatLanes));
        }
    }
    float *const to = args.to;
    const int64_t stride = args.toStride;
#pragma GCC unroll 24
    for (int64_t i = 0; i < Rows * Vectors; ++i) {
        hn::StoreU(sums[i], d, to + i / Vectors * stride + i % Vectors * kFloatLanes);
    }
}

template <int64_t... I> constexpr auto MicroKernels(std::integer_sequence<int64_t, I...>)
{
    return std::array{&MicroKernel<I / kRegisterVectors + 1, I % kRegisterVectors + 1>...};
}

} // namespace Impl

/// Packs `right [depth, columns]`. The panel of column c starts at `panels + c * depth`.
template <class T> void PackPanels(MatrixView<const T> right, int64_t depth, int64_t columns, float *panels)
{
    // Rows are read a few at a time from end to end, which suits hardware prefetchers.
    const int64_t step = right.strides.column == 1 ? 8 : depth;
    for (int64_t k = 0; k < depth; k += step) {
        for (int64_t column = 0; column < columns; column += kRegisterColumns) {
            WidenMatrix(right.From(k, column), std::min(step, depth - k), std::min(kRegisterColumns, columns - column),
                        panels + column * depth + k * kRegisterColumns, kRegisterColumns);
        }
    }
}

/// Writes `rows` rows of `columns`, filled up to whole vectors. Each sum is added in order, so its bits do not depend
/// on its place.
HWY_INLINE void RunMicroKernel(const MicroKernelArgs &args, int64_t rows, int64_t columns)
{
    static constexpr auto kFunctions =
        Impl::MicroKernels(std::make_integer_sequence<int64_t, kRegisterRows * kRegisterVectors>());
    kFunctions[(rows - 1) * kRegisterVectors + (columns - 1) / kFloatLanes](args);
}

} // namespace AsdOps::Gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
