#pragma once

// Where the rows of several strided tensors lie. A row is a run of neighbouring axes, read in row-major order.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/layout.h"

namespace AsdOps::Rows {

/// The tensors of a row operation. All but y and x are optional. Each output precedes the input that it may replace.
enum RowOperand : uint8_t {
    ROW_Y,
    ROW_X,
    ROW_SUM, ///< x + residual, which then stands in for x.
    ROW_RESIDUAL,
    ROW_WEIGHT, ///< This and the bias are one row, which serves all.
    ROW_BIAS,
};
inline constexpr size_t kRowOperands = ROW_BIAS + 1;
static_assert(ROW_WEIGHT == kMaxOperands, "a Layout walks the operands that have many rows");

/// An element is null where there is no such operand.
using RowDescs = std::array<const Mki::TensorDesc *, kRowOperands>;

struct RowGeometry {
    int64_t count = 0;  ///< This counts the rows. It is 0 if they are empty.
    int64_t length = 0; ///< This is for one row.
    int64_t width = 0;  ///< The bytes of an element, which all operands share.
    Layout starts = {}; ///< Collapsed. Its elements are the first of each row.
    /// Within a row, on the fewest axes and at least one. An absent operand has no strides.
    Extents dims = {};
    std::array<Extents, kRowOperands> strides = {};

    /// A row spans axes `first` to `last` - 1 of x. `tile` is over all axes, and becomes that of `starts`.
    static RowGeometry Of(const RowDescs &descs, size_t first, size_t last, const Mki::Dims &tile = {});

    bool Has(size_t operand) const { return !strides[operand].empty(); }
    /// Whether a row of the operand is one run with no gaps.
    bool IsDense(size_t operand) const;

    /// Returns the offset of an element from the start of its row.
    MKI_HOST_DEVICE int64_t Offset(size_t operand, int64_t column) const
    {
        int64_t offset = 0;
        for (size_t axis = dims.size(); axis-- > 0 && column != 0; column /= dims[axis]) {
            offset += column % dims[axis] * strides[operand][axis];
        }
        return offset;
    }
};
MKI_FIELDS(RowGeometry, count, length, width, starts, dims, strides);

} // namespace AsdOps::Rows
