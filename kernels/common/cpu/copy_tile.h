#pragma once

#include <cstddef>
#include <cstdint>

namespace AsdOps {

struct TileStrides {
    int64_t row = 0;
    int64_t column = 0;
};

/// Rows and columns of cells, each of which is a run of bytes: an element, or several neighbours.
struct Cells {
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t bytes = 0;
    TileStrides to = {};   ///< In bytes.
    TileStrides from = {}; ///< In bytes, and of any sign.
    /// Whole cache lines may bypass the caches. The thread must then call `hwy::FlushStream`.
    bool nonTemporalStores = false;
};

/// Has vector loops for runs, repeats, reversals, interleaving and transposition. It is meant for tiles that fit the
/// L1 cache. Any alignment will do.
void CopyCells(std::byte *to, const std::byte *from, const Cells &cells);

/// The same for elements of `width` bytes, with strides in elements.
inline void CopyTile(std::byte *to, TileStrides toStrides, const std::byte *from, TileStrides fromStrides, int64_t rows,
                     int64_t columns, int64_t width)
{
    const auto inBytes = [width](TileStrides strides) {
        return TileStrides{strides.row * width, strides.column * width};
    };
    CopyCells(to, from, {rows, columns, width, inBytes(toStrides), inBytes(fromStrides)});
}

} // namespace AsdOps
