#pragma once

// Moving one packet of a row between its tensors and registers.

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/rows/rows.h"

namespace AsdOps::Rows {

/// The first element of one row in each operand, or null.
template <class T> struct RowStarts {
    T *data[kRowOperands];

    __device__ static RowStarts Of(const RowGeometry &rows, const RowOperands &operands, int64_t row)
    {
        int64_t offsets[kRowOperands] = {};
#pragma unroll 1
        for (size_t axis = rows.starts.dims.size(); axis-- > 0;) {
            const int64_t outer = axis == 0 ? 0 : row / rows.starts.dims[axis];
            for (size_t operand = 0; operand < kMaxOperands; ++operand) {
                offsets[operand] += (row - outer * rows.starts.dims[axis]) * rows.starts.strides[operand][axis];
            }
            row = outer;
        }
        RowStarts starts;
        for (size_t operand = 0; operand < kRowOperands; ++operand) {
            starts.data[operand] = reinterpret_cast<T *>(operands.data[operand]) + offsets[operand];
        }
        return starts;
    }
};

/// Neighbouring columns of a row. If `Aligned`, they are a whole packet with no gaps at an aligned address.
template <class T, bool Aligned> struct RowPlace {
    static constexpr int kElements = kPacketBytes / sizeof(T);
    using Elements = Packet<T, kElements>;

    const RowGeometry &rows;
    const RowStarts<T> &starts;
    int64_t column;
    int count;

    __device__ bool Has(RowOperand operand) const { return !rows.strides[operand].empty(); }

    __device__ Elements Load(RowOperand operand) const
    {
        const T *row = starts.data[operand];
        if constexpr (Aligned) {
            return Unpacked(LoadWord(operand));
        } else if (rows.dims.size() == 1) {
            return Elements::Load(row + column * rows.strides[operand][0], rows.strides[operand][0], count);
        } else {
            Elements elements = {};
#pragma unroll 1
            for (int i = 0; i < kElements; ++i) {
                Rotate(elements, row[rows.Offset(operand, column + min(i, count - 1))]);
            }
            return elements;
        }
    }

    __device__ void Store(RowOperand operand, Elements elements) const
    {
        T *row = starts.data[operand];
        if constexpr (Aligned) {
            *reinterpret_cast<uint4 *>(row + column) = Packed(elements);
        } else if (rows.dims.size() == 1) {
            elements.Store(row + column * rows.strides[operand][0], rows.strides[operand][0], count);
        } else {
#pragma unroll 1
            for (int i = 0; i < count; ++i) {
                row[rows.Offset(operand, column + i)] = Rotate(elements, T());
            }
        }
    }

    // A packet as four registers, which a thread need not wait for until it looks inside.
    __device__ uint4 LoadWord(RowOperand operand) const
    {
        static_assert(Aligned);
        return *reinterpret_cast<const uint4 *>(starts.data[operand] + column);
    }
    __device__ static Elements Unpacked(uint4 word)
    {
        Elements elements;
        memcpy(static_cast<void *>(&elements), &word, sizeof(word));
        return elements;
    }
    __device__ static uint4 Packed(const Elements &elements)
    {
        uint4 word;
        memcpy(&word, &elements, sizeof(word));
        return word;
    }

private:
    // Takes the first element out and puts `last` in. Rows over uneven axes are rare and their divisions are long, so
    // their loops stay rolled, and registers cannot be indexed.
    __device__ static T Rotate(Elements &elements, T last)
    {
        const T first = elements.values[0];
#pragma unroll
        for (int i = 0; i < kElements; ++i) {
            elements.values[i] = i + 1 < kElements ? elements.values[i + 1] : last;
        }
        return first;
    }
};

} // namespace AsdOps::Rows
