#pragma once

// The geometry of operations that walk along some axes, once for each place on the others.

#include <bitset>
#include <cstddef>
#include <cstdint>

#include "kernels/common/layout.h"
#include "mki/kernel_info.h"
#include "mki/launch_param.h"

namespace AsdOps {

using AxisSet = std::bitset<Mki::kMaxRank>;

/// The walk over the axes that are not in `walked`, in the order of the input's memory. Operand 0 is input 0, and the
/// outputs follow it. An output has either the input's rank, or none of the walked axes. So has `tile`.
Layout LayoutOfOtherAxes(const Mki::LaunchParam &launch, AxisSet walked, const Mki::Dims &tile = {});

/// Sets the tile of `info` to the one that was `asked` for an output of `dims`, widened to span the `whole` axes.
/// A kernel that shares a line among several threads takes none.
void TakeTileOfLines(const Mki::Dims &asked, const Mki::Dims &dims, AxisSet whole, bool sharesLines,
                     Mki::KernelInfo &info);

/// Returns where each operand has the element at that position of the walk.
MKI_HOST_DEVICE inline Offsets OffsetsAt(const Layout &layout, int64_t position)
{
    Offsets offsets = {};
    for (size_t axis = layout.dims.size(); axis-- > 0;) {
        const int64_t outer = axis == 0 ? 0 : position / layout.dims[axis];
        for (size_t operand = 0; operand < kMaxOperands; ++operand) {
            offsets[operand] += (position - outer * layout.dims[axis]) * layout.strides[operand][axis];
        }
        position = outer;
    }
    return offsets;
}

/// The lines along one axis of input 0 and the outputs.
struct Lines {
    Layout starts = {};
    int64_t count = 0;
    int64_t length = 0; ///< A line of the input has this many elements.
    Extents steps = {}; ///< Each operand has this stride along a line.

    static Lines Along(const Mki::LaunchParam &launch, size_t axis, const Mki::Dims &tile = {});
};
MKI_FIELDS(Lines, starts, count, length, steps);

/// A long line, cut into nearly equal pieces for several workers.
struct Pieces {
    /// Cuts fall on multiples of this, so that every piece of an aligned line is aligned.
    static constexpr int64_t kUnit = 64;

    int64_t count = 0;
    int64_t length = 0;
    int64_t longer = 0; ///< This many, from the first on, have one unit more.
    int64_t total = 0;  ///< The last piece runs up to this.

    /// Cuts a line into at least one piece and at most `maximum`. If there are several, each has `minLength` elements
    /// or more.
    static Pieces Of(int64_t total, int64_t minLength, int64_t maximum);
    static Pieces Whole(int64_t total) { return {.count = 1, .length = total, .total = total}; }

    MKI_HOST_DEVICE int64_t Begin(int64_t piece) const
    {
        return piece * length + (piece < longer ? piece : longer) * kUnit;
    }
    MKI_HOST_DEVICE int64_t End(int64_t piece) const { return piece + 1 == count ? total : Begin(piece + 1); }
};
MKI_FIELDS(Pieces, count, length, longer, total);

} // namespace AsdOps
