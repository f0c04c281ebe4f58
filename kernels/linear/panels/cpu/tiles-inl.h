// What the register tiles of all kinds of weight share.

#if defined(MKI_LINEAR_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_LINEAR_TILES_INL_H
#undef MKI_LINEAR_TILES_INL_H
#else
#define MKI_LINEAR_TILES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "kernels/common/cpu/matrix-inl.h"
#include "kernels/common/cpu/prefetch.h"
#include "kernels/linear/panels/cpu/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

inline constexpr bool kHasManyRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;
inline constexpr int64_t kLineBytes = Mki::PackedLayout::kLineBytes;

/// Where each vector of a tile finds its columns, which take `columnBytes` each.
template <int64_t Vectors>
HWY_INLINE std::array<const std::byte *, Vectors> VectorsIn(const std::byte *firstPanel, const Tile &tile,
                                                            int64_t columnBytes)
{
    constexpr auto kPanelColumns = static_cast<uint64_t>(Mki::PackedLayout::kPanelColumns);
    std::array<const std::byte *, Vectors> vectors = {};
#pragma GCC unroll 4
    for (int64_t i = 0; i < Vectors; ++i) {
        const auto column =
            static_cast<uint64_t>(std::min(tile.column + i * kFloatLanes, tile.lastColumn & -kFloatLanes));
        vectors[i] = firstPanel + column / kPanelColumns * tile.panelBytes + column % kPanelColumns * columnBytes;
    }
    return vectors;
}

/// Once for each panel.
template <size_t Vectors>
HWY_INLINE void FetchLines(const std::array<const std::byte *, Vectors> &vectors, int64_t bytes)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < Vectors; i += Mki::PackedLayout::kPanelColumns / kFloatLanes) {
        FetchSoon(vectors[i], bytes);
    }
}

/// A vector of a run of x from `term` on, with zeros for the terms that do not exist.
template <class T> HWY_INLINE FloatVector LoadTerms(const RunOfX &run, int64_t term)
{
    if (term >= run.terms) [[unlikely]] {
        return hn::Zero(FloatLanes());
    }
    return LoadLanes(FloatLanes(), static_cast<const T *>(run.from) + term * run.stride,
                     std::min(kFloatLanes, run.terms - term), run.stride);
}

/// `Tiles` has the constants and functions of a `TileSet`, with `Multiply` as a template of the rows and vectors.
template <class Tiles, bool IsWide> constexpr TileSet MakeTileSet()
{
    constexpr int64_t kVectors = IsWide ? 4 : 2;
    constexpr int64_t kRows = IsWide ? (kHasManyRegisters ? CpuPanelWalk::kWideRows : 2) : Tiles::kTallRows;
    static_assert(CpuPanelWalk::kTallRows % kRows == 0 && Tiles::kChunkBytesOfX <= CpuPanelWalk::kChunkBytesOfX);
    TileSet set = {kRows, kVectors * kFloatLanes, Tiles::kChunk, Tiles::kChunkBytesOfX, &Tiles::LayOut};
    if constexpr (IsWide) {
        set.multiply[0] = &Tiles::template Multiply<1, kVectors>;
    }
    [&]<int64_t... I>(std::integer_sequence<int64_t, I...>) {
        ((set.multiply[I + 1] = &Tiles::template Multiply<2 * (I + 1), kVectors>), ...);
    }(std::make_integer_sequence<int64_t, kRows / 2>());
    return set;
}

template <class Tiles> const TileSet *TileSetOf(bool isWide)
{
    static constexpr TileSet kWide = MakeTileSet<Tiles, true>();
    static constexpr TileSet kTall = MakeTileSet<Tiles, false>();
    return isWide ? &kWide : &kTall;
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
