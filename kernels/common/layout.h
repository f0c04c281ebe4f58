#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/extents.h"
#include "mki/export.h"
#include "mki/fields.h"
#include "mki/utils/function_ref.h"

namespace AsdOps {

inline constexpr size_t kMaxOperands = 4;

/// Where each operand is, in its own elements.
using Offsets = std::array<int64_t, kMaxOperands>;

/// Several tensors walked together over one set of axes. The last axis makes the columns, the one before it the rows.
struct MKI_API Layout {
    Extents dims = {};
    /// Each operand's strides count elements. A stride is 0 where the operand is broadcast, and an unused operand has
    /// none. Operand 0 is the output.
    std::array<Extents, kMaxOperands> strides = {};
    /// If it is not empty, the walk goes from one tile of these extents to the next. Only the functions that say so
    /// follow it.
    Extents tile = {};

    /// The same walk on the fewest axes, at least one, in the order of the output's memory. Tiles keep their elements.
    Layout Collapsed() const;
    /// Makes `axis` the rows, keeping the order of the others.
    void MoveToRows(size_t axis);

    // These need at least one axis.
    int64_t Count() const;
    /// Returns the number of tiles, or of elements if the layout has no tile.
    int64_t Steps() const;
    MKI_HOST_DEVICE int64_t Columns() const { return dims.back(); }
    MKI_HOST_DEVICE int64_t ColumnStride(size_t operand) const { return strides[operand][dims.size() - 1]; }
    int64_t RowStride(size_t operand) const { return dims.size() > 1 ? strides[operand][dims.size() - 2] : 0; }
};
MKI_FIELDS(Layout, dims, strides, tile);

/// The strides of `desc` once it is broadcast to `rank` axes.
MKI_API Extents BroadcastStrides(const Mki::TensorDesc &desc, size_t rank);

/// `tile`, cut down to `dims` where it exceeds them. It is empty if `tile` is.
MKI_API Mki::Dims ClampTile(const Mki::Dims &tile, const Mki::Dims &dims);

using BlockVisitor = Mki::FunctionRef<void(const Offsets &first, int64_t rows, int64_t columns)>;

/// Visits elements `begin` to `end` - 1 of the walk, in blocks of whole rows and at most two parts of a row. In a
/// layout with a tile those numbers count tiles, and no block leaves its tile.
MKI_API void ForEachBlock(const Layout &layout, int64_t begin, int64_t end, BlockVisitor visit);

/// Finds the elements of one tensor by their row-major position.
struct MKI_API FlatView {
    Extents dims = {};
    Extents strides = {};

    /// Makes a view of axes `first` to `last` - 1.
    static FlatView Of(const Mki::TensorDesc &desc, size_t first, size_t last);
    static FlatView Of(const Mki::TensorDesc &desc) { return Of(desc, 0, desc.Rank()); }

    /// Evenly spaced axes have been merged, so an ordinary tensor costs no division.
    MKI_HOST_DEVICE int64_t Offset(int64_t position) const
    {
        int64_t offset = 0;
        for (size_t axis = dims.size(); axis > 1; --axis) {
            offset += position % dims[axis - 1] * strides[axis - 1];
            position /= dims[axis - 1];
        }
        return offset + position * strides[0];
    }
};
MKI_FIELDS(FlatView, dims, strides);

} // namespace AsdOps
