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

#include "kernels/common/cpu/prefetch.h"
#include "kernels/linear/panels/cpu/tiles.h"
#include "kernels/shared/gemm/cpu/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
using namespace Gemm::HWY_NAMESPACE;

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

/// Asks for what a tile will read. `Lines` is those of a chunk of one panel, and `ChunkBytesOfX` is for all rows.
template <size_t Vectors, int64_t Lines, int64_t ChunkBytesOfX> class Lookahead {
public:
    using Places = std::array<const std::byte *, Vectors>;

    explicit Lookahead(const Tile &tile)
        : runBytes_(tile.chunks * Lines * kLineBytes), fetched_(tile.prefetchOffset), due_(fetched_),
          step_(tile.prefetchStep), x_(tile.x)
    {
    }

    HWY_INLINE void AtChunk(const Places &weights)
    {
        if constexpr (!kIsWidest) {
            for (due_ += step_; fetched_ < due_; fetched_ += kLineBytes) {
                Fetch<Cache::SECOND>(weights, fetched_);
            }
        }
    }

    HWY_INLINE void AtLine(const Places &weights, int64_t line)
    {
        if constexpr (kIsWidest) {
            // It waits for memory. Asking much further ahead would silence the hardware's prefetcher, which has more
            // lines on their way than software can.
            const int64_t ahead = line + 8 * kLineBytes;
            Fetch<Cache::FIRST>(weights, ahead < runBytes_ ? ahead : ahead - runBytes_ + fetched_);
        } else {
#pragma GCC unroll 2
            for (int64_t byte = 0; byte < ChunkBytesOfX / Lines; byte += kLineBytes) {
                Prefetch<Cache::FIRST>(x_, 2 * ChunkBytesOfX + byte);
            }
            x_ += ChunkBytesOfX / Lines;
        }
    }

    /// Once for each panel.
    template <Cache Into> static HWY_INLINE void Fetch(const Places &places, int64_t bytes)
    {
#pragma GCC unroll 8
        for (size_t i = 0; i < Vectors; i += Mki::PackedLayout::kPanelColumns / kFloatLanes) {
            Prefetch<Into>(places[i], bytes);
        }
    }

private:
    static constexpr bool kIsWidest = Vectors == 8;

    int64_t runBytes_;
    int64_t fetched_;
    int64_t due_;
    int64_t step_;
    const std::byte *x_;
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
    static_assert(Rows * Vectors * kFloatLanes <= CpuPanelWalk::kMaxSums);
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
    static constexpr TileSet kTall = MakeTileSet<Tiles, Tiles::kTallRows, Tiles::kTallVectors>();
    return size == Walk::kTall ? &kTall : size == Walk::kWide ? &kWide : &kWidest;
}

} // namespace AsdOps::LinearOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
