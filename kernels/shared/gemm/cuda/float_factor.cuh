#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/cuda/async_copy.cuh"
#include "kernels/common/cuda/mma.cuh"
#include "kernels/shared/gemm/tensor_cores.h"

namespace AsdOps::Gemm {

/// What else a kernel needs to know of a right factor of floats.
struct PlainFloats {};

/// Brings a factor of 16-bit floats to the tensor cores, one step of terms at a time. A line is a row of the left
/// factor or a column of the right one. A stage keeps the order of global memory: `[line, term]` if `IsAlongTerms`.
///
/// The GEMM knows its right factor only by the constants, `Of`, the fetches and `Right`. A quantised one has `Multiply`
/// in place of the last.
template <class T, int Lines, int Threads, bool IsAlongTerms> class FloatFactor {
public:
    static constexpr int kStepTerms = TensorCoreGemmTilingData::kStepTerms;
    static constexpr int kStageBytes = sizeof(T) * Lines * kStepTerms;
    static constexpr bool kIsQuantised = false;
    static constexpr int kStageColumns = IsAlongTerms ? kStepTerms : Lines;

    using Format = PlainFloats;

    /// Some columns of the right factor that starts at `data[matrix]`, from a term on.
    __device__ static FloatFactor Of(Format, const void *data, int64_t matrix, MatrixStrides strides, int64_t term,
                                     int64_t column, int columns)
    {
        return {data, matrix + strides.Offset(term, column), strides.Transposed(), columns};
    }

    /// `data[offset]` is the first term of the first of `lines` lines. `strides` are those of lines, then terms.
    __device__ FloatFactor(const void *data, int64_t offset, MatrixStrides strides, int lines)
        : next_(static_cast<const T *>(data) + offset), strides_(IsAlongTerms ? strides : strides.Transposed()),
          lines_(lines)
    {
        // What lies past the last line is never stored, so a whole fetch may read any line in its place.
        const int column = IsAlongTerms || OwnColumn() < lines ? OwnColumn() : 0;
#pragma unroll
        for (int i = 0; i < kPackets; ++i) {
            const int row = IsAlongTerms ? min(OwnRow(i), lines - 1) : OwnRow(i);
            byteOffsets_[i] = (row * static_cast<uint32_t>(strides_.row) + column) * uint32_t{sizeof(T)};
        }
    }

    /// Whether the layout allows `FetchWhole`.
    __device__ bool CanFetchWhole() const
    {
        const bool areRowsAligned = strides_.row % kPacket == 0 || (IsAlongTerms && lines_ == 1);
        const bool arePacketsWhole = IsAlongTerms || lines_ % kPacket == 0;
        return strides_.column == 1 && areRowsAligned && arePacketsWhole && IsAlignedForAsyncCopy(next_) &&
               strides_.row < INT32_MAX / kStageRows;
    }

    /// Starts copying the next step, all of whose terms exist.
    __device__ void FetchWhole(std::byte *stage)
    {
        T *to = MatrixIn(stage).At(OwnRow(0), OwnColumn());
#pragma unroll
        for (int i = 0; i < kPackets; ++i) {
            CopyAsync(to + i * kRowsAtOnce * kStageColumns,
                      reinterpret_cast<const std::byte *>(next_) + byteOffsets_[i]);
        }
        next_ += kStepTerms * (IsAlongTerms ? 1 : strides_.row);
    }

    /// The same for any layout, with zeros after the first `terms`.
    __device__ void FetchPart(std::byte *stage, int terms)
    {
        const int rows = IsAlongTerms ? lines_ : terms;
        const int columns = IsAlongTerms ? terms : lines_;
#pragma unroll 1
        for (int row = OwnRow(0); row < kStageRows; row += kRowsAtOnce) {
            CopyPacketAsync(MatrixIn(stage).At(row, OwnColumn()), next_, strides_.Offset(row, OwnColumn()),
                            strides_.column, row < rows ? columns - OwnColumn() : 0);
        }
        next_ += kStepTerms * (IsAlongTerms ? strides_.column : strides_.row);
    }

    __device__ static SwizzledMatrix<T, kStageColumns> MatrixIn(std::byte *stage)
    {
        return {reinterpret_cast<T *>(stage)};
    }

    __device__ static MmaLeft<T> Left(std::byte *stage, int line, int term)
    {
        static_assert(IsAlongTerms);
        return LoadMmaLeft(MatrixIn(stage).Square(line, term));
    }

    __device__ static MmaRight<T> Right(std::byte *stage, int line, int term)
    {
        if constexpr (IsAlongTerms) {
            return LoadMmaRightTransposed(MatrixIn(stage).Square(line, term));
        } else {
            return LoadMmaRight(MatrixIn(stage).Square(term, line));
        }
    }

private:
    static constexpr int kStageRows = IsAlongTerms ? Lines : kStepTerms;
    static constexpr int kPacket = kAsyncCopyBytes / sizeof(T);
    static constexpr int kPacketsPerRow = kStageColumns / kPacket;
    static constexpr int kRowsAtOnce = Threads / kPacketsPerRow;
    static constexpr int kPackets = kStageRows / kRowsAtOnce; // of each thread
    static_assert(kRowsAtOnce % 8 == 0, "a thread's packets share their swizzle");

    __device__ static int OwnRow(int i) { return static_cast<int>(threadIdx.x / kPacketsPerRow) + i * kRowsAtOnce; }
    __device__ static int OwnColumn() { return static_cast<int>(threadIdx.x % kPacketsPerRow) * kPacket; }

    const T *next_;
    MatrixStrides strides_; // of the stage's rows and columns
    int lines_;
    uint32_t byteOffsets_[kPackets];
};

} // namespace AsdOps::Gemm
