// The passes over a row that a formula is made of. A reduction gives a vector, so one formula serves both a single row,
// whose result fills all lanes, and interleaved rows, which have a lane each.

#if defined(MKI_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ROWS_INL_H
#undef MKI_ROWS_INL_H
#else
#define MKI_ROWS_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>

#include "kernels/common/cpu/math-inl.h"
#include "kernels/common/cpu/pairs-inl.h"
#include "kernels/shared/rows/cpu/row_driver.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Rows::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;

using RowLanes = hn::ScalableTag<float>;
using Floats = hn::Vec<RowLanes>;
/// Running results of one pass.
template <size_t N> using Totals = std::array<Floats, N>;

HWY_INLINE Floats Splat(float value) { return hn::Set(RowLanes(), value); }
HWY_INLINE bool Any(hn::Mask<RowLanes> mask) { return !hn::AllFalse(RowLanes(), mask); }

/// The elements that a pass is at: a vector of one row, or one column of interleaved rows.
template <class T, bool Interleaved> struct RowPlace {
    static constexpr int64_t kLanes = kLaneCount<RowLanes>;
    static constexpr int64_t kColumns = Interleaved ? 1 : kLanes;
    /// Passes go by strides of four places for as long as they can, and within those they take bfloat16 in pairs.
    static constexpr int64_t kStride = 4 * kColumns;
    static constexpr bool kPairs = std::same_as<T, Mki::bf16_t> && !Interleaved;

    int64_t column;
    int64_t pitch;          ///< From one column to the next.
    int64_t count = kLanes; ///< This many lanes are in use.
    int inStride = -1;      ///< Which of the four it is, if any.

    static HWY_INLINE RowPlace InStride(int64_t first, int64_t pitch, int index)
    {
        return {first + index * kColumns, pitch, kLanes, index};
    }

    HWY_INLINE Floats Load(const T *row) const
    {
        if constexpr (kPairs) {
            if (inStride >= 0) {
                return LoadFromPairs(RowLanes(), row + column - inStride % 2 * kLanes, inStride % 2 != 0);
            }
        }
        return LoadLanes(RowLanes(), row + column * pitch, count, 1);
    }
    /// Loads from the weight or the bias, which all rows share.
    HWY_INLINE Floats LoadShared(const T *row) const
    {
        return Interleaved ? Splat(static_cast<float>(row[column])) : Load(row);
    }
    // These load and store the floats that a formula keeps from one pass to the next.
    HWY_INLINE Floats Kept(const float *floats) const { return LoadLanes(RowLanes(), floats + KeptAt(), count, 1); }
    HWY_INLINE void Keep(Floats value, float *floats) const { StoreLanes(value, floats + KeptAt(), count, 1); }

    /// Prefetches the stride that starts at `first`.
    static HWY_INLINE void Prefetch(const T *row, int64_t first)
    {
        constexpr int64_t kPerLine = 64 / sizeof(T);
        for (int64_t at = 0; at < kStride && !Interleaved; at += kPerLine) {
            hwy::Prefetch(row + first + at);
        }
    }

private:
    HWY_INLINE int64_t KeptAt() const { return Interleaved ? column * kLanes : column; }
};

namespace Impl {

struct Adding {
    static HWY_INLINE Floats Start() { return Splat(0); }
    static HWY_INLINE Floats Combine(Floats a, Floats b) { return hn::Add(a, b); }
    static HWY_INLINE Floats OfLanes(Floats v) { return hn::SumOfLanes(RowLanes(), v); }
};

struct Maximising {
    static HWY_INLINE Floats Start() { return hn::Neg(hn::Inf(RowLanes())); }
    static HWY_INLINE Floats Combine(Floats a, Floats b) { return hn::Max(a, b); }
    static HWY_INLINE Floats OfLanes(Floats v) { return hn::MaxOfLanes(RowLanes(), v); }
};

template <class Op, size_t N> HWY_INLINE void CombineInto(Totals<N> &totals, const Totals<N> &later)
{
    for (size_t i = 0; i < N; ++i) {
        totals[i] = Op::Combine(totals[i], later[i]);
    }
}

// Merging in pairs keeps the error of a long sum down to that of a short one.
template <class Op, size_t N>
HWY_NOINLINE void MergePieces(int64_t first, int64_t count, Mki::FunctionRef<void(int64_t, Totals<N> &)> ofPiece,
                              Totals<N> &totals)
{
    if (count == 1) {
        ofPiece(first, totals);
        return;
    }
    Totals<N> later;
    MergePieces<Op, N>(first, count / 2, ofPiece, totals);
    MergePieces<Op, N>(first + count / 2, count - count / 2, ofPiece, later);
    CombineInto<Op>(totals, later);
}

} // namespace Impl

/// One row of a block, or a vector's worth of interleaved ones. A pass takes a function of a `RowPlace`, which should
/// capture by value, so that the loop keeps its operands in registers. Memory stays busy in every pass: a reduction
/// prefetches y, and a write prefetches the next row of x.
template <class T, bool Interleaved> class Row {
public:
    using Place = RowPlace<T, Interleaved>;

    HWY_INLINE Row(const RowBlock &block, int64_t index) : block_(block), index_(index) {}

    /// Returns null if there is no such operand.
    HWY_INLINE T *operator[](RowOperand operand) const
    {
        T *first = reinterpret_cast<T *>(block_.operands.data[operand]);
        return operand < kMaxOperands ? first + index_ * block_.rowStrides[operand] : first;
    }
    HWY_INLINE int64_t Length() const { return block_.length; }
    /// Returns the memory for `RowPlace::Keep`.
    HWY_INLINE float *SpareFloats() const { return block_.floats; }

    /// The largest `value(at)`. It may overlook a NaN.
    template <class Value> HWY_INLINE Floats Max(const Value &value) const
    {
        const auto step = [value](Place at, Totals<1> &maximum)
                              HWY_ATTR { maximum[0] = hn::Max(maximum[0], value(at)); };
        return Reduce<Impl::Maximising, 1>(step)[0];
    }

    /// `N` sums, to which `add(at, totals)` adds its terms.
    template <size_t N, class Add> HWY_INLINE Totals<N> Sums(const Add &add) const
    {
        return Reduce<Impl::Adding, N>(add);
    }

    /// Stores each `value(at)` in an output.
    template <class Value> HWY_INLINE void Write(RowOperand output, const Value &value) const
    {
        T *to = (*this)[output];
        const T *ahead =
            (*this)[ROW_X] + (block_.tiling->prefetches && index_ + 1 < block_.rows ? block_.rowStrides[ROW_X] : 0);
        if (!IsShared()) [[likely]] {
            const bool isAligned = reinterpret_cast<uintptr_t>(to) % sizeof(Floats) == 0;
            WriteRange(value, to, ahead, 0, Length(), Pitch(),
                       output == ROW_Y && block_.nonTemporalStores && isAligned);
            return;
        }
        SharePieces([&](int64_t first, int64_t last)
                        HWY_ATTR { WriteRange(value, to, ahead, PieceStart(first), PieceStart(last), 1, false); });
    }

private:
    static constexpr int64_t kPieceLength = Interleaved ? 128 : CpuRowTiling::kPieceLength;
    static_assert(CpuRowTiling::kLaneGroup % Place::kLanes == 0);

    HWY_INLINE bool IsShared() const { return !Interleaved && block_.tiling->sharesRows; }
    HWY_INLINE int64_t Pitch() const { return Interleaved ? block_.tiling->tileRows : 1; }
    HWY_INLINE int64_t PieceStart(int64_t piece) const { return std::min(piece * kPieceLength, Length()); }
    HWY_NOINLINE void SharePieces(Mki::FunctionRef<void(int64_t, int64_t)> run) const
    {
        ForEachRange(*block_.args, block_.tiling->split, run);
    }

    template <class Op, size_t N, class Step> HWY_INLINE Totals<N> Reduce(const Step &step) const
    {
        const T *ahead = (*this)[block_.tiling->prefetches && !block_.nonTemporalStores ? ROW_Y : ROW_X];
        const auto ofPiece = [&](int64_t piece, Totals<N> &totals) HWY_ATTR {
            ReduceRange<Op>(step, ahead, PieceStart(piece), PieceStart(piece + 1), Pitch(), totals);
        };
        Totals<N> totals;
        if (Length() <= kPieceLength) {
            ReduceRange<Op>(step, ahead, 0, Length(), Pitch(), totals);
        } else {
            ReducePieces<Op, N>(ofPiece, totals);
        }
        for (size_t i = 0; i < N && !Interleaved; ++i) {
            totals[i] = Op::OfLanes(totals[i]);
        }
        return totals;
    }

    template <class Op, size_t N>
    HWY_NOINLINE void ReducePieces(Mki::FunctionRef<void(int64_t, Totals<N> &)> ofPiece, Totals<N> &totals) const
    {
        const int64_t pieces = CeilDiv(Length(), kPieceLength);
        if (!IsShared()) {
            Impl::MergePieces<Op, N>(0, pieces, ofPiece, totals);
            return;
        }
        static_assert(sizeof(totals) <= CpuRowTiling::kPartialBytes);
        auto *partials = reinterpret_cast<Totals<N> *>(block_.partials);
        SharePieces([&](int64_t first, int64_t last) HWY_ATTR {
            for (int64_t piece = first; piece < last; ++piece) {
                ofPiece(piece, partials[piece]);
            }
        });
        const auto stored = [&](int64_t piece, Totals<N> &partial) HWY_ATTR { partial = partials[piece]; };
        Impl::MergePieces<Op, N>(0, pieces, stored, totals);
    }

    template <class Op, size_t N, class Step>
    static HWY_NOINLINE HWY_FLATTEN void ReduceRange(const Step &given, const T *ahead, int64_t column, int64_t end,
                                                     int64_t pitch, Totals<N> &totals)
    {
        const Step step = given;
        pitch = Interleaved ? pitch : 1;
        // There are four accumulators, so that no step waits for the one before it.
        Totals<N> a;
        for (Floats &total : a) {
            total = Op::Start();
        }
        Totals<N> b = a;
        Totals<N> c = a;
        Totals<N> d = a;
        for (; column + Place::kStride <= end; column += Place::kStride) {
            Place::Prefetch(ahead, column);
            step(Place::InStride(column, pitch, 0), a);
            step(Place::InStride(column, pitch, 1), b);
            step(Place::InStride(column, pitch, 2), c);
            step(Place::InStride(column, pitch, 3), d);
        }
        Impl::CombineInto<Op>(a, b);
        Impl::CombineInto<Op>(c, d);
        for (; column < end; column += Place::kColumns) {
            const int64_t count = Interleaved ? Place::kLanes : std::min(Place::kLanes, end - column);
            b = a;
            step(Place{column, pitch, count}, b);
            for (size_t i = 0; i < N; ++i) {
                a[i] = hn::IfThenElse(hn::FirstN(RowLanes(), count), b[i], a[i]);
            }
        }
        Impl::CombineInto<Op>(a, c);
        totals = a;
    }

    template <class Value>
    static HWY_NOINLINE HWY_FLATTEN void WriteRange(const Value &given, T *to, const T *ahead, int64_t column,
                                                    int64_t end, int64_t pitch, bool nonTemporalStores)
    {
        const Value value = given;
        pitch = Interleaved ? pitch : 1;
        for (; !Interleaved && column + Place::kStride <= end; column += Place::kStride) {
            Place::Prefetch(ahead, column);
#pragma GCC unroll 2
            for (int index = 0; index < 4; index += 2) {
                StoreTwo(value(Place::InStride(column, 1, index)), value(Place::InStride(column, 1, index + 1)),
                         to + column + index * Place::kLanes, nonTemporalStores);
            }
        }
        for (; column < end; column += Place::kColumns) {
            const int64_t count = Interleaved ? Place::kLanes : std::min(Place::kLanes, end - column);
            StoreLanes(value(Place{column, pitch, count}), to + column * pitch, count, 1);
        }
    }

    const RowBlock &block_;
    int64_t index_;
};

/// A `RowBlockFunction` that calls `Formula::Run(row, param)` for each row, with the call's `Formula::Param`.
template <class Formula, class T> void ComputeRowBlock(const RowBlock &block)
{
    const auto param = block.args->launch.GetParam<typename Formula::Param>();
    if (block.tiling->interleaves) {
        for (int64_t index = 0; index < block.rows; index += kLaneCount<RowLanes>) {
            Formula::Run(Row<T, true>(block, index), param);
        }
    } else {
        for (int64_t index = 0; index < block.rows; ++index) {
            Formula::Run(Row<T, false>(block, index), param);
        }
    }
}

/// `ComputeRowBlock` for a float dtype.
template <class Formula> RowBlockFunction RowLoopOf(Mki::TensorDType dtype)
{
    RowBlockFunction loop = nullptr;
    Mki::VisitDtype<Mki::kFloatDtypes>(dtype, [&]<class T>() { loop = ComputeRowBlock<Formula, T>; });
    return loop;
}

} // namespace AsdOps::Rows::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
