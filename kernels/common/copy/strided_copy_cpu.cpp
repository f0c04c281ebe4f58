#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/common/copy/strided_copy.h"
#include "kernels/common/cpu/copy_tile.h"

namespace AsdOps {
using namespace Mki;

void CopyTiles(const CopyTiling &tiling, std::byte *to, const std::byte *from, int64_t begin, int64_t end)
{
    using enum CopyTiling::Operand;
    const Layout &layout = tiling.layout;
    const int64_t width = tiling.width;
    Cells cells = {.bytes = tiling.cellElements * width,
                   .to = {tiling.rows.toStride * width, tiling.columns.toStride * width},
                   .from = {tiling.rows.fromStride * width, tiling.columns.fromStride * width},
                   .streams = tiling.streams};
    ForEachBlock(layout, begin, end, [&](const Offsets &first, int64_t outerCount, int64_t innerCount) {
        for (int64_t outer = 0; outer < outerCount; ++outer) {
            for (int64_t inner = 0; inner < innerCount; ++inner) {
                const auto at = [&](size_t operand) {
                    return first[operand] + outer * layout.RowStride(operand) + inner * layout.ColumnStride(operand);
                };
                cells.rows = std::min(tiling.rows.perTile, tiling.rows.extent - at(ROW));
                cells.columns = std::min(tiling.columns.perTile, tiling.columns.extent - at(COLUMN));
                CopyCells(to + (tiling.toStart + at(TO)) * width, from + (tiling.fromStart + at(FROM)) * width, cells);
            }
        }
    });
    if (tiling.streams) {
        hwy::FlushStream();
    }
}

Status CopyViewOnCpu(const KernelArgs &args, const CopyTiling &tiling, std::byte *to, const std::byte *from)
{
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) { CopyTiles(tiling, to, from, begin, end); });
    return {};
}

} // namespace AsdOps
