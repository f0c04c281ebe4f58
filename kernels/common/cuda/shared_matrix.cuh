#pragma once

// Matrices of 16-bit elements in shared memory, laid out so that neither `ldmatrix` nor a 16-byte store has bank
// conflicts. `Square(top, left)` is what the loads of mma.cuh take; both are multiples of 16.

#include "kernels/common/cuda/mma_lanes.h"

namespace AsdOps {

/// Row-major, with 16 bytes of padding after each row.
template <class T, int Columns> struct PaddedMatrix {
    static constexpr int kStride = Columns + 8;

    const T *data;

    __device__ auto Square(int top, int left) const
    {
        return
            [corner = data + top * kStride + left](MmaPlace run) { return corner + (run.row * kStride + run.column); };
    }
};

/// Row-major with no padding. Within each 128 bytes, the number of a run of 16 bytes is XORed with that of its row.
template <class T, int Columns> struct SwizzledMatrix {
    static constexpr int kRun = 8;
    static constexpr int kLine = 64;
    static_assert(sizeof(T) == 2 && Columns % kLine == 0);

    T *data;

    __device__ T *At(int row, int column) const { return data + (row * Columns + (column ^ (row & 7) * kRun)); }

    // The constant parts stay outside the XOR, so that they become the offsets of the instructions.
    __device__ auto Square(int top, int left) const
    {
        const T *line = data + (top * Columns + (left & -kLine));
        return [line, inLine = left & (kLine - 1)](MmaPlace run) {
            return line + (run.row * Columns + (inLine ^ run.column ^ (run.row & 7) * kRun));
        };
    }
};

} // namespace AsdOps
