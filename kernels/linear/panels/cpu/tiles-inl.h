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
#pragma GCC unroll 8
    for (int64_t i = 0; i < Vectors; ++i) {
        const auto column =
            static_cast<uint64_t>(std::min(tile.column + i * kFloatLanes, tile.lastColumn & -kFloatLanes));
        vectors[i] = firstPanel + column / kPanelColumns * tile.panelBytes + column % kPanelColumns * columnBytes;
    }
    return vectors;
}

/// Asks for weights before they are needed, once for each line of a tile.
template <size_t Vectors> class Lookahead {
public:
    Lookahead(const Tile &tile, int64_t runBytes)
        : soon_(kIsTall ? tile.soonWeights : tile.soonWeights - runBytes), step_(tile.soonStep), runBytes_(runBytes)
    {
    }

    HWY_INLINE void Fetch(const std::array<const std::byte *, Vectors> &vectors, int64_t line)
    {
        if constexpr (kIsTall) {
            FetchLines<Cache::SECOND>(vectors, std::exchange(soon_, soon_ + step_));
        } else {
            // A wide tile waits for memory. Asking much further ahead would silence the hardware's prefetcher, which
            // has more lines on their way than software can.
            const int64_t ahead = line + 8 * kLineBytes;
            FetchLines<Cache::FIRST>(vectors, ahead < runBytes_ ? ahead : ahead + soon_);
        }
    }

    template <Cache Into>
    static HWY_INLINE void FetchLines(const std::array<const std::byte *, Vectors> &vectors, int64_t bytes)
    {
#pragma GCC unroll 8
        for (size_t i = 0; i < Vectors; i += Mki::PackedLayout::kPanelColumns / kFloatLanes) {
            Prefetch<Into>(vectors[i], bytes);
        }
    }

private:
    static constexpr bool kIsTall = Vectors == 2;

    int64_t soon_;
    int64_t step_;
    int64_t runBytes_;
};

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
template <class Tiles, int64_t Rows, int64_t Vectors> constexpr TileSet MakeTileSet()
{
    static_assert(CpuPanelWalk::kTall.rows % Rows == 0 && Tiles::kChunkBytesOfX <= CpuPanelWalk::kChunkBytesOfX);
    TileSet set = {Rows, Vectors * kFloatLanes, Tiles::kChunk, Tiles::kChunkBytesOfX, &Tiles::LayOut};
    if constexpr (Vectors == 8) {
        set.multiply[0] = &Tiles::template Multiply<1, Vectors>;
    }
    [&]<int64_t... I>(std::integer_sequence<int64_t, I...>) {
        ((set.multiply[I + 1] = &Tiles::template Multiply<2 * (I + 1), Vectors>), ...);
    }(std::make_integer_sequence<int64_t, Rows / 2>());
    return set;
}

template <class Tiles> const TileSet *TileSetOf(RegisterTile size)
{
    using Walk = CpuPanelWalk;
    static constexpr TileSet kWidest = MakeTileSet<Tiles, kHasManyRegisters ? Walk::kWidest.rows : 1, 8>();
    static constexpr TileSet kWide = MakeTileSet<Tiles, kHasManyRegisters ? Walk::kWide.rows : 2, 4>();
    static constexpr TileSet kTall = MakeTileSet<Tiles, Tiles::kTallRows, 2>();
    return size == Walk::kTall ? &kTall : size == Walk::kWide ? &kWide : &kWidest;
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
