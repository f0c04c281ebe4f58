#include "kernels/common/cpu/copy_tile.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/common/cpu/copy_tile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/bytes-inl.h"
#include "kernels/common/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

// The loops take their `Cells` by value, so that the compiler knows that the stores leave it alone.

void SwapAxes(Cells &cells)
{
    std::swap(cells.rows, cells.columns);
    std::swap(cells.to.row, cells.to.column);
    std::swap(cells.from.row, cells.from.column);
}

void CopyLongCells(uint8_t *to, const uint8_t *from, Cells cells)
{
    // Stores retire in order, so they keep fewer cache misses in flight than loads do. Prefetching the next row of the
    // destination makes up for that.
    constexpr int64_t kMaxPrefetchedBytes = 512;
    const int64_t prefetched = cells.bytes <= kMaxPrefetchedBytes && !cells.nonTemporalStores ? cells.bytes : 0;
    for (int64_t row = 0; row < cells.rows; ++row) {
        for (int64_t column = 0; column < cells.columns; ++column) {
            uint8_t *out = to + row * cells.to.row + column * cells.to.column;
            for (int64_t at = 0; at < prefetched && row + 1 < cells.rows; at += kCacheLineBytes) {
                hwy::Prefetch(out + cells.to.row + at);
            }
            CopyBytes(out, from + row * cells.from.row + column * cells.from.column, cells.bytes,
                      cells.nonTemporalStores);
        }
    }
}

// A cell is one word or, with `HasTwo`, two that may overlap.
template <int64_t WordBytes, bool HasTwo> void CopyWords(uint8_t *to, const uint8_t *from, Cells cells)
{
    const int64_t second = cells.bytes - WordBytes;
    for (int64_t row = 0; row < cells.rows; ++row) {
        uint8_t *out = to + row * cells.to.row;
        const uint8_t *in = from + row * cells.from.row;
#pragma GCC unroll 4
        for (int64_t column = 0; column < cells.columns; ++column) {
            std::memcpy(out + column * cells.to.column, in + column * cells.from.column, WordBytes);
            if constexpr (HasTwo) {
                std::memcpy(out + column * cells.to.column + second, in + column * cells.from.column + second,
                            WordBytes);
            }
        }
    }
}

void CopyEachCell(uint8_t *to, const uint8_t *from, Cells cells)
{
    constexpr int64_t kMinLoop = 8;
    if (cells.columns < std::min(kMinLoop, cells.rows) && cells.bytes < 64) {
        SwapAxes(cells);
    }
    switch (cells.bytes) {
    case 1: return CopyWords<1, false>(to, from, cells);
    case 2: return CopyWords<2, false>(to, from, cells);
    case 4: return CopyWords<4, false>(to, from, cells);
    case 8: return CopyWords<8, false>(to, from, cells);
    default: break;
    }
    switch (std::bit_floor<uint64_t>(cells.bytes - 1)) {
    case 2: return CopyWords<2, true>(to, from, cells);
    case 4: return CopyWords<4, true>(to, from, cells);
    case 8: return CopyWords<8, true>(to, from, cells);
    case 16: return CopyWords<16, true>(to, from, cells);
    default: return CopyLongCells(to, from, cells);
    }
}

// Fills rows of at least one vector `d` with `vectorAt(row of the source, column)`. The last vector overlaps.
template <class D, class VectorAt>
HWY_INLINE void WriteVectors(D, uint8_t *to, const uint8_t *from, Cells cells, const VectorAt &vectorAt)
{
    const hn::Repartition<uint8_t, D> bytes;
    for (int64_t row = 0; row < cells.rows; ++row) {
        for (int64_t next = 0; next < cells.columns; next += kLaneCount<D>) {
            const int64_t column = std::min(next, cells.columns - kLaneCount<D>);
            hn::StoreU(hn::BitCast(bytes, vectorAt(from + row * cells.from.row, column)), bytes,
                       to + row * cells.to.row + column * sizeof(hn::TFromD<D>));
        }
    }
}

// Copies rows whose source has a stride of 0, −1 or 2 cells. It returns false for any other stride.
template <class D> bool CopyRowsByVectors(D d, uint8_t *to, const uint8_t *from, const Cells &cells)
{
    using T = hn::TFromD<D>;
    constexpr int64_t kWidth = sizeof(T);
    constexpr int64_t kLanes = kLaneCount<D>;
    const auto load = [d](const uint8_t *row, int64_t cell) HWY_ATTR {
        return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), row + cell * kWidth));
    };
    switch (cells.columns < kLanes ? 1 : cells.from.column) {
    case 0:
        WriteVectors(d, to, from, cells, [d](const uint8_t *row, int64_t) HWY_ATTR {
            T cell;
            std::memcpy(&cell, row, sizeof(cell));
            return hn::Set(d, cell);
        });
        return true;
    case -kWidth:
        WriteVectors(d, to, from, cells, [=](const uint8_t *row, int64_t column) HWY_ATTR {
            return hn::Reverse(d, load(row, 1 - kLanes - column));
        });
        return true;
    case 2 * kWidth: // the second load starts a cell early, so that it ends with the last cell that is wanted
        WriteVectors(d, to, from, cells, [=](const uint8_t *row, int64_t column) HWY_ATTR {
            const auto upper = hn::DupOdd(load(row, 2 * column + kLanes - 1));
            return hn::ConcatEven(d, upper, load(row, 2 * column));
        });
        return true;
    default: return false;
    }
}

// Transposes a plane with one side shorter than a shuffle square. All but the last few accesses overrun that side, so
// only the source may have gaps after it.
template <class T> bool TransposeNarrowCells(uint8_t *to, const uint8_t *from, const Cells &cells)
{
    constexpr int64_t kSide = Detail::Transposer<T>::kSide;
    const bool isTall = cells.columns < cells.rows;
    const auto [shorter, longer] = std::minmax(cells.rows, cells.columns);
    const int64_t gap = (isTall ? cells.to.row : cells.from.column) - shorter * cells.bytes;
    if (shorter >= kSide || longer < 2 * kSide || (isTall ? gap != 0 : gap < 0)) {
        return false;
    }
    const int64_t done = longer - (kSide - 1) / shorter;
    Cells part = cells;
    int64_t &length = isTall ? part.rows : part.columns;
    length = done;
    Detail::Transposer<T>::template SquareBySquare<true>(to, from, part);
    length = longer - done;
    CopyEachCell(to + done * (isTall ? cells.to.row : cells.to.column),
                 from + done * (isTall ? cells.from.row : cells.from.column), part);
    return true;
}

template <class T> bool TransposeByVectors(uint8_t *to, const uint8_t *from, const Cells &cells)
{
    constexpr int64_t kLanes = kVectorBytes / sizeof(T);
    constexpr int64_t kMaxPlanes = 4;
    constexpr int64_t kMinCells = 48;
    if (cells.columns <= kMaxPlanes && cells.rows >= kLanes && cells.to.row == cells.columns * cells.bytes) {
        InterleaveCells<T>(to, from, cells);
    } else if (cells.rows <= kMaxPlanes && cells.columns >= kLanes && cells.from.column == cells.rows * cells.bytes) {
        DeinterleaveCells<T>(to, from, cells);
    } else if (sizeof(T) <= 2 && TransposeNarrowCells<T>(to, from, cells)) {
        return true;
    } else if (std::min(cells.rows, cells.columns) >= 4 && cells.rows * cells.columns >= kMinCells) {
        TransposeCells<T>(to, from, cells);
    } else {
        return false;
    }
    return true;
}

// Copies rows that are contiguous in the destination. It returns false if it has no vector loop for the source.
bool CopyByVectors(uint8_t *to, const uint8_t *from, const Cells &cells)
{
    return Mki::VisitWidth(cells.bytes, [&]<class T>() HWY_ATTR {
        return (cells.rows > 1 && cells.from.row == cells.bytes && cells.from.column != 0 &&
                TransposeByVectors<T>(to, from, cells)) ||
               CopyRowsByVectors(hn::ScalableTag<T>(), to, from, cells) ||
               CopyRowsByVectors(hn::Full128<T>(), to, from, cells);
    });
}

void CopyAnyCells(uint8_t *to, const uint8_t *from, const Cells &given)
{
    Cells cells = given;
    if (cells.columns == 1 || (cells.rows > 1 && cells.to.row < cells.to.column)) {
        SwapAxes(cells);
    }
    if (cells.to.column == cells.bytes && cells.from.column == cells.bytes) { // each row is one long cell
        cells.bytes *= std::exchange(cells.columns, 1);
        SwapAxes(cells);
    }
    const bool isWord = cells.bytes <= 8 && (cells.bytes & (cells.bytes - 1)) == 0;
    const bool hasRows = cells.to.column == cells.bytes && cells.columns > 1;
    if (cells.bytes != 0 && !(isWord && hasRows && CopyByVectors(to, from, cells))) {
        CopyEachCell(to, from, cells);
    }
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(CopyAnyCells);

void CopyCells(std::byte *to, const std::byte *from, const Cells &cells)
{
    HWY_DYNAMIC_DISPATCH(CopyAnyCells)(reinterpret_cast<uint8_t *>(to), reinterpret_cast<const uint8_t *>(from), cells);
}

} // namespace AsdOps
#endif
