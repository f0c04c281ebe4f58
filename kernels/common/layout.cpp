#include "kernels/common/layout.h"

#include <algorithm>
#include <utility>

namespace AsdOps {
using namespace Mki;
namespace {

// Whether a step along the last axis of `outer` equals a whole run along `axis` of `inner`, for every operand.
bool Continues(const Layout &outer, const Layout &inner, size_t axis)
{
    for (size_t operand = 0; operand < kMaxOperands; ++operand) {
        if (outer.ColumnStride(operand) != inner.strides[operand][axis] * inner.dims[axis]) {
            return false;
        }
    }
    return true;
}

// Whether a tile stays one piece if that axis is merged with the one outside it.
bool TileSpans(const Layout &layout, size_t axis)
{
    return layout.tile.empty() || layout.tile[axis] >= layout.dims[axis];
}

// The blocks of a box with extents `dims`, whose first element is at `offsets`.
void ForEachBlockOfBox(const Layout &layout, const Extents &dims, Offsets offsets, int64_t begin, int64_t end,
                       BlockVisitor visit)
{
    const size_t last = dims.size() - 1;
    const int64_t columns = dims.back();
    int64_t index[kMaxRank] = {};
    const auto move = [&](size_t axis, int64_t steps) {
        index[axis] += steps;
        for (size_t operand = 0; operand < kMaxOperands; ++operand) {
            offsets[operand] += steps * layout.strides[operand][axis];
        }
    };
    int64_t rest = begin;
    for (size_t axis = last; rest != 0; --axis) {
        move(axis, rest % dims[axis]);
        rest /= dims[axis];
    }

    for (int64_t left = end - begin; left > 0;) {
        const bool takesRows = last > 0 && index[last] == 0 && left >= columns;
        size_t axis = takesRows ? last - 1 : last;
        const int64_t unit = takesRows ? columns : 1;
        int64_t steps = dims[axis] - index[axis];
        if (steps * unit > left) {
            steps = left / unit;
        }
        visit(offsets, takesRows ? steps : 1, takesRows ? columns : steps);
        left -= steps * unit;
        for (move(axis, steps); axis > 0 && index[axis] == dims[axis]; move(--axis, 1)) {
            move(axis, -index[axis]);
        }
    }
}

void ForEachBlockOfTile(const Layout &layout, int64_t tile, BlockVisitor visit)
{
    Extents box = layout.tile;
    Offsets corner = {};
    int64_t count = 1;
    for (size_t axis = box.size(); axis-- > 0;) {
        const int64_t tiles = CeilDiv(layout.dims[axis], box[axis]);
        const int64_t start = tile % tiles * box[axis];
        tile /= tiles;
        box[axis] = std::min(box[axis], layout.dims[axis] - start);
        count *= box[axis];
        for (size_t operand = 0; operand < kMaxOperands; ++operand) {
            corner[operand] += start * layout.strides[operand][axis];
        }
    }
    ForEachBlockOfBox(layout, box, corner, 0, count, visit);
}

} // namespace

Layout Layout::Collapsed() const
{
    // An insertion sort is stable, and there are at most eight axes.
    size_t order[kMaxRank];
    size_t moving = 0;
    const bool isEmpty = Count() == 0;
    for (size_t axis = 0; axis < dims.size() && !isEmpty; ++axis) {
        if (dims[axis] != 1) {
            size_t place = moving++;
            for (; place > 0 && strides[0][order[place - 1]] < strides[0][axis]; --place) {
                order[place] = order[place - 1];
            }
            order[place] = axis;
        }
    }

    Layout collapsed;
    for (const size_t axis : std::span(order, moving)) {
        const bool merges = !collapsed.dims.empty() && Continues(collapsed, *this, axis) && TileSpans(*this, axis);
        if (!merges) {
            collapsed.dims.push_back(1);
        }
        const size_t last = collapsed.dims.size() - 1;
        collapsed.dims[last] *= dims[axis];
        if (!tile.empty()) {
            if (!merges) {
                collapsed.tile.push_back(1);
            }
            collapsed.tile[last] *= std::min(tile[axis], dims[axis]);
        }
        for (size_t operand = 0; operand < kMaxOperands; ++operand) {
            if (!merges && !strides[operand].empty()) {
                collapsed.strides[operand].push_back(0);
            }
            collapsed.strides[operand][last] = strides[operand][axis];
        }
    }
    if (moving == 0) {
        collapsed.dims.push_back(isEmpty ? 0 : 1);
        collapsed.strides[0].push_back(1);
        if (!tile.empty()) {
            collapsed.tile.push_back(1);
        }
    }
    return collapsed;
}

void Layout::MoveToRows(size_t axis)
{
    for (; axis + 2 < dims.size(); ++axis) {
        std::swap(dims[axis], dims[axis + 1]);
        std::swap(tile[axis], tile[axis + 1]);
        for (Extents &ofOperand : strides) {
            std::swap(ofOperand[axis], ofOperand[axis + 1]);
        }
    }
}

int64_t Layout::Count() const
{
    int64_t count = 1;
    for (const int64_t extent : dims) {
        count *= extent;
    }
    return count;
}

int64_t Layout::Steps() const
{
    int64_t steps = 1;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        steps *= tile.empty() ? dims[axis] : CeilDiv(dims[axis], tile[axis]);
    }
    return steps;
}

Extents BroadcastStrides(const TensorDesc &desc, size_t rank)
{
    const Dims own = desc.Strides();
    const size_t added = rank - desc.Rank();
    Extents strides;
    for (size_t axis = 0; axis < rank; ++axis) {
        strides.push_back(axis < added || desc.dims[axis - added] == 1 ? 0 : own[axis - added]);
    }
    return strides;
}

Dims ClampTile(const Dims &tile, const Dims &dims)
{
    Dims clamped;
    for (size_t axis = 0; axis < tile.size(); ++axis) {
        clamped.push_back(std::min(tile[axis], std::max<int64_t>(dims[axis], 1)));
    }
    return clamped;
}

void ForEachBlock(const Layout &layout, int64_t begin, int64_t end, BlockVisitor visit)
{
    if (layout.tile.empty()) {
        ForEachBlockOfBox(layout, layout.dims, {}, begin, end, visit);
        return;
    }
    for (int64_t tile = begin; tile < end; ++tile) {
        ForEachBlockOfTile(layout, tile, visit);
    }
}

FlatView FlatView::Of(const TensorDesc &desc, size_t first, size_t last)
{
    const Dims strides = desc.Strides();
    FlatView view;
    for (size_t axis = first; axis < last; ++axis) {
        const int64_t extent = desc.dims[axis];
        if (extent == 1) {
            continue;
        }
        if (view.dims.empty() || view.strides.back() != strides[axis] * extent) {
            view.dims.push_back(1);
            view.strides.push_back(0);
        }
        view.dims[view.dims.size() - 1] *= extent;
        view.strides[view.dims.size() - 1] = strides[axis];
    }
    return view;
}

} // namespace AsdOps
