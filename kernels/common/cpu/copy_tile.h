#pragma once

#include <cstddef>
#include <cstdint>

namespace AsdOps {

/// In elements.
struct TileStrides {
    int64_t row = 0;
    int64_t column = 0;
};

/// Copies `rows` × `columns` elements of `width` bytes between any two strides. It is meant for tiles that fit the
/// first-level cache.
void CopyTile(std::byte *to, TileStrides toStrides, const std::byte *from, TileStrides fromStrides, int64_t rows,
              int64_t columns, int64_t width);

} // namespace AsdOps
