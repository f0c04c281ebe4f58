#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/shared/copy/strided_copy.h"

namespace AsdOps::Copy {
using namespace Mki;

void CopyTiles(const CopyTiling &tiling, std::byte *to, const std::byte *from, int64_t begin, int64_t end)
{
    using enum CopyTiling::Operand;
    const Layout &layout = tiling.layout;
    const int64_t width = tiling.width;
    Cells cells = {.bytes = tiling.cellElements * width,
                   .to = {tiling.rows.toStride * width, tiling.columns.toStride * width},
                   .from = {tiling.rows.fromStride * width, tiling.columns.fromStride * width},
                   .nonTemporalStores = tiling.nonTemporalStores};
    const auto copy = [&](int64_t toOffset, int64_t fromOffset, int64_t rows, int64_t columns) {
        cells.rows = rows;
        cells.columns = columns;
        CopyCells(to + (tiling.toStart + toOffset) * width, from + (tiling.fromStart + fromOffset) * width, cells);
    };
    ForEachBlock(layout, begin, end, [&](const Offsets &first, int64_t outerCount, int64_t innerCount) {
        if (!layout.tile.empty()) {
            copy(first[TO], first[FROM], outerCount, innerCount);
            return;
        }
        for (int64_t outer = 0; outer < outerCount; ++outer) {
            for (int64_t inner = 0; inner < innerCount; ++inner) {
                const auto at = [&](size_t operand) {
                    return first[operand] + outer * layout.RowStride(operand) + inner * layout.ColumnStride(operand);
                };
                copy(at(TO), at(FROM), std::min(tiling.rows.perTile, tiling.rows.extent - at(ROW)),
                     std::min(tiling.columns.perTile, tiling.columns.extent - at(COLUMN)));
            }
        }
    });
    if (tiling.nonTemporalStores) {
        hwy::FlushStream();
    }
}

Status CopyViewOnCpu(const KernelArgs &args, const CopyTiling &tiling, std::byte *to, const std::byte *from)
{
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) { CopyTiles(tiling, to, from, begin, end); });
    return {};
}

} // namespace AsdOps::Copy
