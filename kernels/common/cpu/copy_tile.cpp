#include "kernels/common/cpu/copy_tile.h"

#include <cstdlib>
#include <utility>

#include "mki/dtype.h"

namespace AsdOps {

void CopyTile(std::byte *to, TileStrides toStrides, const std::byte *from, TileStrides fromStrides, int64_t rows,
              int64_t columns, int64_t width)
{
    // Finish each line of the source while it is here: a stride that is a power of two soon evicts it.
    constexpr int64_t kLeastRun = 8;
    if (rows >= kLeastRun && std::abs(fromStrides.row) < std::abs(fromStrides.column)) {
        std::swap(rows, columns);
        std::swap(toStrides.row, toStrides.column);
        std::swap(fromStrides.row, fromStrides.column);
    }
    Mki::VisitWidth(width, [&]<class T>() {
        for (int64_t row = 0; row < rows; ++row) {
            T *out = reinterpret_cast<T *>(to) + row * toStrides.row;
            const T *in = reinterpret_cast<const T *>(from) + row * fromStrides.row;
#pragma GCC unroll 4
            for (int64_t column = 0; column < columns; ++column) {
                out[column * toStrides.column] = in[column * fromStrides.column];
            }
        }
    });
}

} // namespace AsdOps
