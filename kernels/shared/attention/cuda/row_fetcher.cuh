#pragma once

#include "kernels/common/cuda/async_copy.cuh"
#include "kernels/common/cuda/mma.cuh"
#include "kernels/shared/attention/call.h"
#include "kernels/shared/attention/shared_memory.h"

namespace AsdOps::Attention {

/// Copies scattered rows into shared memory, with zeros where there is nothing to read. Eight threads share a row.
template <class T, int Size> struct RowFetcher {
    static constexpr int kPacket = kAsyncCopyBytes / sizeof(T);
    static constexpr int kLine = SwizzledMatrix<T, Size>::kLine;
    static constexpr int kRowsAtOnce = kAttentionThreads * kPacket / kLine;

    __device__ static int OwnRow() { return static_cast<int>(threadIdx.x / (kLine / kPacket)); }
    __device__ static int OwnColumn() { return static_cast<int>(threadIdx.x % (kLine / kPacket)) * kPacket; }

    /// `addressOf(row)` may be null.
    template <class AddressOf>
    __device__ static void Fetch(SwizzledMatrix<T, Size> matrix, int rows, int64_t stride, int64_t size,
                                 const AddressOf &addressOf)
    {
#pragma unroll 1
        for (int row = OwnRow(); row < rows; row += kRowsAtOnce) {
            const auto *from = static_cast<const T *>(addressOf(row));
#pragma unroll 1
            for (int column = OwnColumn(); column < Size; column += kLine) {
                CopyPacketAsync(matrix.At(row, column), from, column * stride, stride,
                                from != nullptr ? size - column : 0);
            }
        }
    }

    /// Copies row `firstRow + OwnRow()`, which must exist.
    __device__ static void FetchWhole(SwizzledMatrix<T, Size> matrix, int firstRow, const void *row, int size)
    {
        T *to = matrix.At(OwnRow(), OwnColumn()) + firstRow * Size;
#pragma unroll
        for (int line = 0; line < Size; line += kLine) {
            CopyOrZeroAsync(to + line, static_cast<const T *>(row) + OwnColumn() + line, OwnColumn() + line < size);
        }
    }

    __device__ static bool CanFetchWhole(const void *data, const HeadStrides &strides, int64_t size)
    {
        return strides.element == 1 && (strides.page | strides.position | strides.head | size) % kPacket == 0 &&
               IsAlignedForAsyncCopy(data);
    }
};

} // namespace AsdOps::Attention
