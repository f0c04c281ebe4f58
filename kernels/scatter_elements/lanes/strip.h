#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/scatter_elements/lanes/tiling/scatter_lanes_tiling.h"

namespace AsdOps::ScatterElementsOp {

/// The updates of some neighbouring lanes, as rows and columns. Either may be the axis, and both loops keep its order.
class Strip {
    using Operand = ScatterLanesTilingData::Operand; // `using enum` in a class crashes GCC 12

public:
    /// Where an update is, and its element in y and in the strip's sums.
    struct Place {
        int64_t row;
        int64_t target; ///< Along the axis.
        int64_t update;
        int64_t y;
        int64_t sum;
    };

    Strip(const ScatterLanesTilingData &tiling, const void *indices, const Offsets &first, int64_t lanes)
        : tiling_(tiling), indexData_(indices), first_(first), updateCounts_(Pair(tiling.axis.length, lanes)),
          yCounts_(Pair(tiling.axis.extent, lanes)),
          indices_(Pair(tiling.axis.indexStride, tiling.lanes.ColumnStride(Operand::INDICES))),
          updates_(Pair(tiling.axis.updateStride, tiling.lanes.ColumnStride(Operand::UPDATES))),
          y_(Pair(tiling.axis.yStride, tiling.lanes.ColumnStride(Operand::Y)))
    {
    }

    int64_t Columns() const { return updateCounts_.column; }
    TileStrides UpdateStrides() const { return updates_; }
    int64_t YStride() const { return y_.column; }

    /// Calls `visit(place)` for each update whose index is allowed, and says whether all were. Where lanes share
    /// indices, the first update of each row stands for the row.
    template <class Visit> bool ForEachUpdate(Visit visit) const
    {
        if (tiling_.runsAlongAxis && indices_.column == 1 && updates_.column == 1 &&
            (y_.column == 1 || yCounts_.column == 1)) {
            return tiling_.indices.isInt64 ? Walk<int64_t, true>(visit) : Walk<int32_t, true>(visit);
        }
        return tiling_.indices.isInt64 ? Walk<int64_t, false>(visit) : Walk<int32_t, false>(visit);
    }

    /// Calls `visit(place, count)` for each row of y, whether it is updated or not.
    template <class Visit> void ForEachRowOfY(const Visit &visit) const
    {
        for (int64_t row = 0; row < yCounts_.row; ++row) {
            visit(Place{row, 0, 0, first_[Operand::Y] + row * y_.row, row * yCounts_.column}, yCounts_.column);
        }
    }

private:
    TileStrides Pair(int64_t ofAxis, int64_t ofLanes) const
    {
        return tiling_.runsAlongAxis ? TileStrides{ofLanes, ofAxis} : TileStrides{ofAxis, ofLanes};
    }

    // With `HasRuns`, each lane is a row with no gaps, and so few strides are left that the registers hold them.
    template <class Index, bool HasRuns, class Visit> bool Walk(Visit visit) const
    {
        // Copies, which the stores cannot change.
        const int64_t extent = tiling_.axis.extent;
        const int64_t yAxisStride = HasRuns ? 1 : tiling_.axis.yStride;
        const int64_t wrap = -tiling_.indices.low;
        const int64_t columns = tiling_.sharesIndices ? 1 : Columns();
        const TileStrides indices = {indices_.row, HasRuns ? 1 : indices_.column};
        const TileStrides updates = {updates_.row, HasRuns ? 1 : updates_.column};
        const bool isAlong = HasRuns || tiling_.runsAlongAxis;
        const TileStrides y = isAlong ? TileStrides{y_.row, 0} : TileStrides{0, y_.column};
        const TileStrides sums = isAlong ? TileStrides{extent, 0} : TileStrides{0, 1};
        const int64_t sumAxisStride = isAlong ? 1 : yCounts_.column;
        const Offsets first = first_;
        const Index *indexData = static_cast<const Index *>(indexData_) + first[Operand::INDICES];

        bool isAllowed = true;
        for (int64_t row = 0; row < updateCounts_.row; ++row) {
            const auto at = [=](TileStrides strides, int64_t column) {
                return row * strides.row + column * strides.column;
            };
            const auto placeOf = [=](int64_t column, int64_t target) {
                return Place{row, target, first[Operand::UPDATES] + at(updates, column),
                             first[Operand::Y] + at(y, column) + target * yAxisStride,
                             at(sums, column) + target * sumAxisStride};
            };
            // A load may wait until the addresses of earlier stores are known, so several indices are read at once.
            constexpr int64_t kAtOnce = 4;
            int64_t column = 0;
            for (; HasRuns && column + kAtOnce <= columns; column += kAtOnce) {
                int64_t targets[kAtOnce];
                uint64_t largest = 0;
#pragma GCC unroll 4
                for (int64_t i = 0; i < kAtOnce; ++i) {
                    targets[i] = indexData[at(indices, column + i)];
                    largest = std::max<uint64_t>(largest, targets[i]);
                }
                if (largest >= static_cast<uint64_t>(extent)) [[unlikely]] {
                    break;
                }
#pragma GCC unroll 4
                for (int64_t i = 0; i < kAtOnce; ++i) {
                    visit(placeOf(column + i, targets[i]));
                }
            }
            for (; column < columns; ++column) {
                const int64_t index = indexData[at(indices, column)];
                const int64_t target = index + (index >> 63 & wrap);
                if (static_cast<uint64_t>(target) < static_cast<uint64_t>(extent)) [[likely]] {
                    visit(placeOf(column, target));
                } else {
                    isAllowed = false;
                }
            }
        }
        return isAllowed;
    }

    const ScatterLanesTilingData &tiling_;
    const void *indexData_;
    Offsets first_;
    TileStrides updateCounts_;
    TileStrides yCounts_;
    TileStrides indices_;
    TileStrides updates_;
    TileStrides y_;
};

} // namespace AsdOps::ScatterElementsOp
