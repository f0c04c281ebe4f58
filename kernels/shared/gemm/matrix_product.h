#pragma once

// The geometry of a batch of matrix products, and the block sizes that the CPU's building blocks fix.

#include <cstddef>
#include <cstdint>

#include "kernels/common/layout.h"

namespace AsdOps::Gemm {

/// These strides count elements.
struct MatrixStrides {
    int64_t row = 0;
    int64_t column = 0;

    MKI_HOST_DEVICE int64_t Offset(int64_t atRow, int64_t atColumn) const { return atRow * row + atColumn * column; }
    MKI_HOST_DEVICE MatrixStrides Transposed() const { return {column, row}; }
};
MKI_FIELDS(MatrixStrides, row, column);

/// `out [rows, columns] = left [rows, depth] × right [depth, columns] + bias`, at each place of `batch`.
struct MatrixProduct {
    /// The operands of `batch`.
    static constexpr size_t kOut = 0;
    static constexpr size_t kLeft = 1;
    static constexpr size_t kRight = 2;
    static constexpr size_t kBias = 3;

    int64_t rows = 0;
    int64_t columns = 0;
    int64_t depth = 0;
    MatrixStrides out = {};
    MatrixStrides left = {};
    MatrixStrides right = {};
    MatrixStrides bias = {};
    Layout batch = {};
    bool isTransposed = false; ///< Whether `left` is the call's second factor, and `right` its first.

    /// The same elements, as `outᵀ = rightᵀ × leftᵀ + biasᵀ`.
    MatrixProduct Transposed() const;
    /// The same with the fewest batch axes, of which the last becomes more rows if it shares one `right`. An axis of
    /// one element gets a stride of 1, and a product with no elements has no batch.
    MatrixProduct Simplified() const;

    double MultiplyAdds() const;

    /// Returns where the matrices of one product start.
    MKI_HOST_DEVICE Offsets BatchOffsets(int64_t index) const
    {
        Offsets offsets = {};
        for (size_t axis = batch.dims.size(); axis-- > 0 && index != 0;) {
            const int64_t outer = axis == 0 ? 0 : index / batch.dims[axis];
            for (size_t operand = 0; operand < kMaxOperands; ++operand) {
                offsets[operand] += (index - outer * batch.dims[axis]) * batch.strides[operand][axis];
            }
            index = outer;
        }
        return offsets;
    }
};
MKI_FIELDS(MatrixProduct, rows, columns, depth, out, left, right, bias, batch, isTransposed);

/// This is the CPU's register block. Its columns depend on the instruction set, and divide the maximum.
inline constexpr int64_t kRegisterRows = 6;
inline constexpr int64_t kMaxRegisterColumns = 64;

/// K is cut into K blocks of this many terms, each added up from zero, and those form groups of `kKBlocksPerGroup`. No
/// accumulator then takes so many terms that their rounding errors pile up.
inline constexpr int64_t kTermsPerKBlock = 256;
inline constexpr int64_t kKBlocksPerGroup = 128;

/// The row stride of a packed left factor is a cache line more than a K block, so that rows fall into different cache
/// sets.
inline constexpr int64_t kStripStride = kTermsPerKBlock + 16;

/// Returns how many floats each sum keeps between its K blocks.
constexpr int64_t KeptPerSum(int64_t terms)
{
    return terms <= kTermsPerKBlock ? 0 : terms <= kTermsPerKBlock * kKBlocksPerGroup ? 1 : 2;
}

} // namespace AsdOps::Gemm
