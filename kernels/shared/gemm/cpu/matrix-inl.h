// Moving matrices of any float dtype and strides into float32 rows of whole vectors, and back.

#if defined(MKI_MATRIX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_MATRIX_INL_H
#undef MKI_MATRIX_INL_H
#else
#define MKI_MATRIX_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/common/cpu/lanes-inl.h"
#include "kernels/shared/gemm/matrix_product.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Gemm::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;

using FloatLanes = hn::ScalableTag<float>;
using FloatVector = hn::Vec<FloatLanes>;
inline constexpr int64_t kFloatLanes = kLaneCount<FloatLanes>;

template <class T> struct MatrixView {
    T *data = nullptr;
    MatrixStrides strides = {};

    MatrixView From(int64_t row, int64_t column) const { return {data + strides.Offset(row, column), strides}; }
};

namespace Impl {

// Calls `visit(row, column)` for whole vectors, with a count for partial ones, and with a count and the stride where
// elements lie apart. Each has a loop of its own, so that narrow matrices pay for no branches.
template <class Visit>
HWY_INLINE void ForEachVector(int64_t firstRow, int64_t rows, int64_t columns, int64_t stride, const Visit &visit)
{
    if (stride != 1) {
        for (int64_t row = firstRow; row < rows; ++row) {
            for (int64_t column = 0; column < columns; column += kFloatLanes) {
                visit(row, column, std::min(kFloatLanes, columns - column), stride);
            }
        }
        return;
    }
    const int64_t whole = columns - columns % kFloatLanes;
    for (int64_t row = firstRow; row < rows && whole != 0; ++row) {
        for (int64_t column = 0; column < whole; column += kFloatLanes) {
            visit(row, column);
        }
    }
    for (int64_t row = firstRow; row < rows && whole != columns; ++row) {
        visit(row, whole, columns - whole);
    }
}

// Returns how many short contiguous rows can be accessed as whole vectors that overrun into the next rows. Only AVX-512
// has fast partial accesses.
HWY_INLINE int64_t RowsWithRoom(MatrixStrides strides, int64_t rows, int64_t columns)
{
    const bool isShort = columns > 0 && columns < kFloatLanes && strides.column == 1 && strides.row == columns;
    return HWY_TARGET > HWY_AVX3 && isShort ? std::max<int64_t>(rows - (kFloatLanes - 1) / columns, 0) : 0;
}

// Each round shuffles the two halves like a deck of cards, which moves one bit of the row into the column.
HWY_INLINE void TransposeSquare(FloatVector (&square)[kFloatLanes])
{
    const FloatLanes d;
    // AVX2 shuffles only within the halves of a vector, so its first round exchanges whole halves.
    constexpr int64_t kSide = HWY_TARGET == HWY_AVX2 ? kFloatLanes / 2 : kFloatLanes;
#pragma GCC unroll 4
    for (int64_t i = 0; i < kFloatLanes - kSide; ++i) {
        const FloatVector lower = hn::ConcatLowerLower(d, square[i + kSide], square[i]);
        square[i + kSide] = hn::ConcatUpperUpper(d, square[i + kSide], square[i]);
        square[i] = lower;
    }
#pragma GCC unroll 4
    for (int64_t done = 1; done < kSide; done *= 2) {
        FloatVector next[kFloatLanes];
#pragma GCC unroll 8
        for (int64_t i = 0; i < kFloatLanes; i += 2) {
            const FloatVector *deck = square + (i & -kSide) + i % kSide / 2;
            if constexpr (kSide == kFloatLanes) {
                next[i] = hn::InterleaveWholeLower(d, deck[0], deck[kSide / 2]);
                next[i + 1] = hn::InterleaveWholeUpper(d, deck[0], deck[kSide / 2]);
            } else {
                next[i] = hn::InterleaveLower(d, deck[0], deck[kSide / 2]);
                next[i + 1] = hn::InterleaveUpper(d, deck[0], deck[kSide / 2]);
            }
        }
#pragma GCC unroll 16
        for (int64_t i = 0; i < kFloatLanes; ++i) {
            square[i] = next[i];
        }
    }
}

// This is out of line, since it is long and has nothing to do with the dtype.
HWY_NOINLINE inline void StoreTransposed(const float *from, int64_t rows, float *to, int64_t toStride)
{
    const FloatLanes d;
    FloatVector square[kFloatLanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloatLanes; ++i) {
        square[i] = hn::Load(d, from + i * kFloatLanes);
    }
    TransposeSquare(square);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloatLanes; ++i) {
        if (i < rows) {
            hn::StoreU(square[i], d, to + i * toStride);
        }
    }
}

template <class T>
void WidenColumnMajor(const MatrixView<const T> &from, int64_t rows, int64_t columns, float *to, int64_t toStride)
{
    const FloatLanes d;
    HWY_ALIGN float square[kFloatLanes * kFloatLanes];
    for (int64_t column = 0; column < columns; column += kFloatLanes) {
        const int64_t width = std::min(kFloatLanes, columns - column);
        std::fill(square + width * kFloatLanes, std::end(square), 0.0F);
        for (int64_t row = 0; row < rows; row += kFloatLanes) {
            const int64_t height = std::min(kFloatLanes, rows - row);
            for (int64_t i = 0; i < width; ++i) {
                hn::Store(LoadLanes(d, from.From(row, column + i).data, height, 1), d, square + i * kFloatLanes);
            }
            StoreTransposed(square, height, to + row * toStride + column, toStride);
        }
    }
}

} // namespace Impl

/// The `count` elements from `from` on, in the last lanes, and zeros before them. It reads the whole vector that ends
/// with them, which is much quicker than a partial load.
template <class T> HWY_INLINE FloatVector LoadLastLanes(const T *from, int64_t count)
{
    const FloatLanes d;
    return hn::IfThenZeroElse(hn::FirstN(d, kFloatLanes - count), LoadLanes(d, from + count - kFloatLanes));
}
template <class T> HWY_INLINE FloatVector LoadLastLanes(const T *from) { return LoadLanes(FloatLanes(), from); }

/// Copies a matrix with any strides to float32 rows, each filled up to whole vectors with zeros.
template <class T>
HWY_NOINLINE void WidenMatrix(const MatrixView<const T> &from, int64_t rows, int64_t columns, float *to,
                              int64_t toStride)
{
    if (from.strides.column != 1 && from.strides.row == 1) {
        Impl::WidenColumnMajor(from, rows, columns, to, toStride);
        return;
    }
    const FloatLanes d;
    const int64_t first = Impl::RowsWithRoom(from.strides, rows, columns);
    for (int64_t row = 0; row < first; ++row) {
        const FloatVector withNext = LoadLanes(d, from.data + row * columns);
        hn::StoreU(hn::IfThenElseZero(hn::FirstN(d, columns), withNext), d, to + row * toStride);
    }
    Impl::ForEachVector(
        first, rows, columns, from.strides.column, [=](int64_t row, int64_t column, auto... part) HWY_ATTR {
            hn::StoreU(LoadLanes(d, from.From(row, column).data, part...), d, to + row * toStride + column);
        });
}

/// Adds `bias [rows, columns]` to float32 rows of whole vectors.
template <class T>
HWY_INLINE void AddMatrix(MatrixView<const T> bias, int64_t rows, int64_t columns, float *sums, int64_t stride)
{
    Impl::ForEachVector(0, rows, columns, bias.strides.column, [=](int64_t row, int64_t column, auto... part) HWY_ATTR {
        const FloatLanes d;
        float *at = sums + row * stride + column;
        hn::StoreU(hn::Add(hn::LoadU(d, at), LoadLanes(d, bias.From(row, column).data, part...)), d, at);
    });
}

/// Rounds float32 rows of whole vectors into `to [rows, columns]`.
template <class T>
HWY_INLINE void NarrowMatrix(const float *sums, int64_t stride, int64_t rows, int64_t columns, MatrixView<T> to)
{
    const int64_t first = Impl::RowsWithRoom(to.strides, rows, columns);
    for (int64_t row = 0; row < first; ++row) {
        StoreWholeLanes(hn::LoadU(FloatLanes(), sums + row * stride), to.data + row * columns);
    }
    Impl::ForEachVector(first, rows, columns, to.strides.column,
                        [=](int64_t row, int64_t column, auto... part) HWY_ATTR {
                            const FloatVector values = hn::LoadU(FloatLanes(), sums + row * stride + column);
                            if constexpr (sizeof...(part) == 0) {
                                StoreWholeLanes(values, to.From(row, column).data);
                            } else {
                                StoreLanes(values, to.From(row, column).data, part...);
                            }
                        });
}

} // namespace AsdOps::Gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
