// The parts of a matrix product in float32: packing and the register tile.
//
// The left factor is packed a strip at a time: `kTileRows` rows, `kStripStride` floats apart. The right factor is
// packed in panels of `kTileColumns` columns, each row-major with no gaps. `MultiplyTile` takes a strip and a panel.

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

/// Three quarters of the vector registers hold sums.
inline constexpr int64_t kTileVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int64_t kTileColumns = kTileVectors * kFloatLanes;
inline constexpr int64_t kTileSize = kTileRows * kTileColumns;
static_assert(kWidestTileColumns % kTileColumns == 0);

/// Cache lines that will be needed soon, `step` bytes apart. They need not exist.
struct LineStream {
    uintptr_t address = 0;
    int64_t step = 0;
};

/// `to = earlier + strip × panel`, with rows that are `kTileColumns` apart unless `toStride` says otherwise.
struct TileProduct {
    /// One line of each stream is fetched for this many terms. A burst of them would stall the arithmetic.
    static constexpr int64_t kTermsPerLine = 16;

    const float *strip = nullptr;
    const float *panel = nullptr;
    int64_t terms = 0;
    const float *earlier = nullptr; ///< Null for none.
    float *to = nullptr;
    int64_t toStride = kTileColumns;
    std::array<LineStream, 3> soon = {};
};

namespace Impl {

template <int64_t Rows, int64_t Vectors> void MultiplyTileOf(const TileProduct &tile)
{
    const FloatLanes d;
    FloatVector sums[Rows * Vectors];
#pragma GCC unroll 24
    for (FloatVector &sum : sums) {
        sum = hn::Zero(d);
    }
    const float *left = tile.strip;
    const float *right = tile.panel;
    const float *const end = left + tile.terms;
    for (int64_t line = 0; left != end; ++line) {
        for (const LineStream &stream : tile.soon) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its tensor
            __builtin_prefetch(reinterpret_cast<const void *>(stream.address + line * stream.step), 0, 2);
        }
        for (const float *stop = left + std::min(TileProduct::kTermsPerLine, end - left); left != stop;
             ++left, right += kTileColumns) {
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                sums[i] = hn::MulAdd(hn::Set(d, left[i / Vectors * kStripStride]),
                                     hn::Load(d, right + i % Vectors * kFloatLanes), sums[i]);
            }
        }
    }
    if (const float *earlier = tile.earlier) {
#pragma GCC unroll 24
        for (int64_t i = 0; i < Rows * Vectors; ++i) {
            sums[i] = hn::Add(sums[i], hn::Load(d, earlier + i / Vectors * kTileColumns + i % Vectors * kFloatLanes));
        }
    }
    float *const to = tile.to;
    const int64_t stride = tile.toStride;
#pragma GCC unroll 24
    for (int64_t i = 0; i < Rows * Vectors; ++i) {
        hn::StoreU(sums[i], d, to + i / Vectors * stride + i % Vectors * kFloatLanes);
    }
}

template <int64_t... I> constexpr auto TileFunctions(std::integer_sequence<int64_t, I...>)
{
    return std::array{&MultiplyTileOf<I / kTileVectors + 1, I % kTileVectors + 1>...};
}

} // namespace Impl

/// Packs `right [depth, columns]`. The panel of column c starts at `panels + c * depth`.
template <class T> void PackPanels(MatrixView<const T> right, int64_t depth, int64_t columns, float *panels)
{
    // Rows are read a few at a time from end to end, as hardware prefetchers like it.
    const int64_t step = right.strides.column == 1 ? 8 : depth;
    for (int64_t k = 0; k < depth; k += step) {
        for (int64_t column = 0; column < columns; column += kTileColumns) {
            WidenMatrix(right.From(k, column), std::min(step, depth - k), std::min(kTileColumns, columns - column),
                        panels + column * depth + k * kTileColumns, kTileColumns);
        }
    }
}

/// Writes `rows` rows of `columns`, filled up to whole vectors. Each sum is added in order, so its bits do not depend
/// on its place.
HWY_INLINE void MultiplyTile(const TileProduct &tile, int64_t rows, int64_t columns)
{
    static constexpr auto kFunctions =
        Impl::TileFunctions(std::make_integer_sequence<int64_t, kTileRows * kTileVectors>());
    kFunctions[(rows - 1) * kTileVectors + (columns - 1) / kFloatLanes](tile);
}

} // namespace AsdOps::Gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
