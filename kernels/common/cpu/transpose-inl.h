// Transposing cells of the unsigned integer `T`: the source has no gaps down a column, the destination along a row.

#if defined(MKI_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_TRANSPOSE_INL_H
#undef MKI_TRANSPOSE_INL_H
#else
#define MKI_TRANSPOSE_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/common/cpu/lanes-inl.h"
#include "kernels/common/hardware.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

// Cells move as bytes, because one that is made of narrower elements has only their alignment.
using CellBytes = hn::ScalableTag<uint8_t>;
inline constexpr int64_t kVectorBytes = kLaneCount<CellBytes>;

namespace Detail {

// Shuffles are cheap within the 16-byte blocks of a vector, so each block holds a square of its own.
inline constexpr int64_t kBlockBytes = 16;

// Prefetches the cache lines of some runs of bytes that lie too far apart for the hardware prefetcher to follow.
class LinePrefetcher {
public:
    HWY_INLINE LinePrefetcher(const uint8_t *first, int64_t skippedRuns, int64_t stride, int64_t runBytes,
                              bool isWanted)
        : run_(reinterpret_cast<uintptr_t>(first) + skippedRuns * stride), stride_(stride), runBytes_(runBytes),
          isOn_(isWanted && std::abs(stride) >= kFar)
    {
    }

    // Prefetches into L2, where lines that lie a power of two apart do not evict each other.
    HWY_INLINE void Fetch(int64_t bytes)
    {
        for (credit_ += isOn_ ? bytes : 0; credit_ > 0; credit_ -= kCacheLineBytes) {
            __builtin_prefetch(reinterpret_cast<const void *>(run_ + at_), 0, 2); // NOLINT(performance-no-int-to-ptr)
            at_ += kCacheLineBytes;
            if (at_ >= runBytes_) {
                at_ = 0;
                run_ += stride_;
            }
        }
    }

private:
    static constexpr int64_t kFar = 1024;

    uintptr_t run_; // may lie outside the tensor
    int64_t stride_;
    int64_t runBytes_;
    bool isOn_;
    int64_t at_ = 0;
    int64_t credit_ = 0;
};

template <class T> struct Transposer {
    static constexpr int64_t kWidth = sizeof(T);
    static constexpr int64_t kSide = kBlockBytes / kWidth; ///< This is the side of a square.
    static constexpr int64_t kLanes = kVectorBytes / kWidth;
    static constexpr int64_t kRows = kWidth == 1 ? 128 : kWidth == 8 ? 32 : 64; ///< A chunk has this many rows.
    static constexpr int64_t kPitch = kRows * kWidth;
    static constexpr int64_t kColumns = 16384 / kPitch;

    // Block b comes from the square that is b squares further along the row.
    template <class D> static HWY_INLINE hn::Vec<D> LoadBlocks(D d, const uint8_t *staged)
    {
        if constexpr (kLaneCount<D> == kBlockBytes) {
            return hn::Load(d, staged);
        } else {
            const hn::Half<D> half;
            return hn::Combine(d, LoadBlocks(half, staged + kLaneCount<D> / 2 / kWidth * kPitch),
                               LoadBlocks(half, staged));
        }
    }

    // A perfect shuffle rotates the bits of (vector, lane) by one, so log2(kSide) of them exchange the two.
    template <int64_t Done, class Vector, size_t... I>
    static HWY_INLINE void TransposeSquares(Vector (&v)[kSide], std::index_sequence<I...> all)
    {
        if constexpr (Done < kSide) {
            const hn::DFromV<Vector> d;
            const Vector next[] = {(I % 2 == 0 ? hn::InterleaveLower(d, v[I / 2], v[(I + kSide) / 2])
                                               : hn::InterleaveUpper(d, v[I / 2], v[(I + kSide) / 2]))...};
            ((v[I] = next[I]), ...);
            TransposeSquares<2 * Done>(v, all);
        }
    }

    // With fewer rows or columns than a square has, it still reads and writes whole blocks.
    template <size_t... I>
    static HWY_INLINE void OneSquare(uint8_t *to, const uint8_t *from, const Cells &cells, int64_t rows,
                                     int64_t columns, std::index_sequence<I...> all)
    {
        const hn::Full128<uint8_t> d;
        hn::Vec128<T> v[] = {hn::BitCast(
            hn::Full128<T>(), hn::LoadU(d, from + std::min<int64_t>(I, columns - 1) * cells.from.column))...};
        TransposeSquares<1>(v, all);
        ((static_cast<int64_t>(I) < rows
              ? hn::StoreU(hn::BitCast(d, v[I]), d, to + static_cast<int64_t>(I) * cells.to.row)
              : void()),
         ...);
    }

    // Transposes a plane that is too small or too narrow to be worth staging. The last squares overlap those before
    // them.
    template <bool IsNarrow> static void SquareBySquare(uint8_t *to, const uint8_t *from, Cells cells)
    {
        const int64_t rows = IsNarrow ? std::min(cells.rows, kSide) : kSide;
        const int64_t columns = IsNarrow ? std::min(cells.columns, kSide) : kSide;
        for (int64_t nextRow = 0; nextRow < cells.rows; nextRow += kSide) {
            for (int64_t nextColumn = 0; nextColumn < cells.columns; nextColumn += kSide) {
                const int64_t row = std::min(nextRow, cells.rows - rows);
                const int64_t column = std::min(nextColumn, cells.columns - columns);
                OneSquare(to + row * cells.to.row + column * kWidth, from + row * kWidth + column * cells.from.column,
                          cells, rows, columns, std::make_index_sequence<kSide>());
            }
        }
    }

    // Writes up to `kSide` rows of up to one vector.
    template <size_t... I>
    static HWY_INLINE void WriteRows(uint8_t *to, int64_t stride, const uint8_t *staged, int64_t rows, int64_t bytes,
                                     bool nonTemporalStores, std::index_sequence<I...> all)
    {
        using Vector = hn::Vec<hn::ScalableTag<T>>;
        const CellBytes d;
        Vector v[] = {hn::BitCast(hn::ScalableTag<T>(), LoadBlocks(d, staged + I * kPitch))...};
        TransposeSquares<1>(v, all);
        if (rows >= kSide && bytes >= kVectorBytes) [[likely]] {
            (StoreWholeLanes(hn::BitCast(d, v[I]), to + static_cast<int64_t>(I) * stride, nonTemporalStores), ...);
            return;
        }
        const Vector results[] = {v[I]...};
        for (int64_t row = 0; row < std::min(rows, kSide); ++row) {
            StoreLanes(hn::BitCast(d, results[row]), to + row * stride, std::min(bytes, kVectorBytes));
        }
    }

    // The source is staged, since lines that lie a power of two apart evict each other before they are used up.
    // At the edges, what was never staged is shuffled along and never stored.
    static void Chunk(uint8_t *to, int64_t toStride, const uint8_t *from, int64_t fromStride, int64_t rows,
                      int64_t columns, bool nonTemporalStores)
    {
        // A core has write-combining buffers for the non-temporal stores of only a few cache lines at a time.
        nonTemporalStores = nonTemporalStores && (kVectorBytes >= kCacheLineBytes || kSide <= 8) &&
                            (reinterpret_cast<uintptr_t>(to) | toStride | columns * kWidth) % kCacheLineBytes == 0;
        LinePrefetcher destination(to, 0, toStride, columns * kWidth, !nonTemporalStores);
        LinePrefetcher nextSource(from, columns, fromStride, rows * kWidth, columns * kWidth >= 2 * kCacheLineBytes);
        const CellBytes d;
        HWY_ALIGN uint8_t staged[kColumns * kPitch];
        const int64_t bytes = rows * kWidth;
        for (int64_t column = 0; column < columns; ++column) {
            const uint8_t *run = from + column * fromStride;
            destination.Fetch(bytes);
            if (bytes < kVectorBytes) {
                hn::Store(LoadLanes(d, run, bytes), d, staged + column * kPitch);
                continue;
            }
            // The last vector overlaps, which also keeps the compiler from calling `memcpy` for so few bytes.
            for (int64_t next = 0; next < bytes; next += kVectorBytes) {
                const int64_t at = std::min(next, bytes - kVectorBytes);
                hn::StoreU(hn::LoadU(d, run + at), d, staged + column * kPitch + at);
            }
        }
        for (int64_t row = 0; row < rows; row += kSide) {
            for (int64_t next = 0; next < columns; next += kLanes) {
                const int64_t column = std::max<int64_t>(std::min(next, columns - kLanes), 0);
                nextSource.Fetch(kSide * kVectorBytes);
                WriteRows(to + row * toStride + column * kWidth, toStride, staged + column * kPitch + row * kWidth,
                          rows - row, (columns - column) * kWidth, nonTemporalStores,
                          std::make_index_sequence<kSide>());
            }
        }
    }
};

} // namespace Detail

template <class T> void TransposeCells(uint8_t *to, const uint8_t *from, const Cells &cells)
{
    using Transposer = Detail::Transposer<T>;
    constexpr int64_t kSmallPlaneBytes = 2048;
    // Staging a short side takes partial accesses, which only AVX-512 is quick at.
    constexpr int64_t kMinStagedSide = HWY_TARGET <= HWY_AVX3 ? 0 : std::max<int64_t>(Transposer::kLanes, 16);
    const int64_t shorter = std::min(cells.rows, cells.columns);
    if (shorter >= Transposer::kSide &&
        (shorter < kMinStagedSide || cells.rows * cells.columns * cells.bytes <= kSmallPlaneBytes)) {
        Transposer::template SquareBySquare<false>(to, from, cells);
        return;
    }
    for (int64_t row = 0; row < cells.rows; row += Transposer::kRows) {
        for (int64_t column = 0; column < cells.columns; column += Transposer::kColumns) {
            Transposer::Chunk(to + row * cells.to.row + column * cells.bytes, cells.to.row,
                              from + row * cells.bytes + column * cells.from.column, cells.from.column,
                              std::min(Transposer::kRows, cells.rows - row),
                              std::min(Transposer::kColumns, cells.columns - column), cells.nonTemporalStores);
        }
    }
}

/// Two to four columns into rows with no gaps between them, as planes become pixels. It needs a vector of rows.
template <class T> void InterleaveCells(uint8_t *to, const uint8_t *from, Cells cells)
{
    const hn::ScalableTag<T> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    for (int64_t next = 0; next < cells.rows; next += kLanes) {
        const int64_t row = std::min(next, cells.rows - kLanes);
        const auto plane = [&](int64_t column) HWY_ATTR {
            return hn::BitCast(d, hn::LoadU(CellBytes(), from + row * cells.bytes + column * cells.from.column));
        };
        auto *pixels = reinterpret_cast<T *>(to + row * cells.to.row);
        switch (cells.columns) {
        case 2: hn::StoreInterleaved2(plane(0), plane(1), d, pixels); break;
        case 3: hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, pixels); break;
        default: hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, pixels);
        }
    }
}

/// The reverse: two to four rows, out of columns with no gaps between them. It needs a vector of columns.
template <class T> void DeinterleaveCells(uint8_t *to, const uint8_t *from, Cells cells)
{
    const hn::ScalableTag<T> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    for (int64_t next = 0; next < cells.columns; next += kLanes) {
        const int64_t column = std::min(next, cells.columns - kLanes);
        const auto *pixels = reinterpret_cast<const T *>(from + column * cells.from.column);
        hn::Vec<decltype(d)> planes[4];
        switch (cells.rows) {
        case 2: hn::LoadInterleaved2(d, pixels, planes[0], planes[1]); break;
        case 3: hn::LoadInterleaved3(d, pixels, planes[0], planes[1], planes[2]); break;
        default: hn::LoadInterleaved4(d, pixels, planes[0], planes[1], planes[2], planes[3]);
        }
        for (int64_t row = 0; row < cells.rows; ++row) {
            hn::StoreU(hn::BitCast(CellBytes(), planes[row]), CellBytes(),
                       to + row * cells.to.row + column * cells.bytes);
        }
    }
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
