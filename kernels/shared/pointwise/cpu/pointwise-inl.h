// The one vector loop of all pointwise functions.

#if defined(MKI_POINTWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_POINTWISE_INL_H
#undef MKI_POINTWISE_INL_H
#else
#define MKI_POINTWISE_INL_H
#endif

#include <algorithm>
#include <utility>

#include "kernels/common/cpu/functions-inl.h"
#include "kernels/common/cpu/pairs-inl.h"
#include "kernels/shared/pointwise/cpu/ragged_rows.h"
#include "kernels/shared/pointwise/formula.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Pointwise::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace Impl {

// Without masks, the last step of a row overlaps the one before it.
inline constexpr bool kMasksRowEnds = HWY_TARGET <= HWY_AVX3;

// A repeated element is spread over a buffer that is read again and again, so one loop serves every broadcast.
template <class T> class RowReader {
public:
    HWY_INLINE RowReader(const PointwiseBlock::Input &input, std::byte *buffer)
        : input_(input), moves_(input.repeats ? 0 : -1), buffer_(reinterpret_cast<T *>(buffer))
    {
    }

    HWY_INLINE void StartPlane(int64_t plane) { next_ = input_.data + plane * input_.planeBytes; }
    HWY_INLINE void StartRow()
    {
        row_ = reinterpret_cast<const T *>(next_);
        if (moves_ == 0) [[unlikely]] {
            const hn::ScalableTag<Detail::StoredAs<T>> d;
            hn::Store(hn::Set(d, *Detail::Stored(row_)), d, Detail::Stored(buffer_));
            row_ = buffer_;
        }
        next_ += input_.rowBytes;
    }
    HWY_INLINE const T *At(int64_t column) const { return row_ + (column & moves_); }

private:
    const PointwiseBlock::Input &input_;
    int64_t moves_;
    T *buffer_;
    const std::byte *next_ = nullptr;
    const T *row_ = nullptr;
};

template <class F, class Out, class Indices, class... In> struct Loop;
template <class F, class Out, size_t... I, class... In> struct Loop<F, Out, std::index_sequence<I...>, In...> {
    // The widest type fills a vector, and the others take as many lanes.
    using D = hn::ScalableTag<hwy::UnsignedFromSize<std::max({sizeof(ComputeOf<Out>), sizeof(ComputeOf<In>)...})>>;
    static constexpr bool kTakesPairs = (std::same_as<Out, Mki::bf16_t> && ... && std::same_as<In, Mki::bf16_t>);
    static constexpr int64_t kStep = (kTakesPairs ? 2 : 1) * kLaneCount<D>;

    static void Run(const PointwiseBlock &block)
    {
        if (JoinsRowEnds(block)) [[unlikely]] {
            static constexpr SteppingLoop kLoop = {Run, kStep, sizeof...(In), {sizeof(Out), sizeof(In)...}};
            RunRaggedRows(block, kLoop);
            return;
        }
        HWY_ALIGN std::byte buffers[sizeof...(In)][HWY_MAX_BYTES];
        ComputeRows(block, RowReader<In>(block.inputs[I], buffers[I])...);
    }

private:
    static HWY_INLINE bool JoinsRowEnds(const PointwiseBlock &block)
    {
        if constexpr (kMasksRowEnds) {
            constexpr int64_t kMinRows = 32;
            return 2 * block.columns < kLaneCount<D> && block.rows >= kMinRows;
        } else {
            // An overlapping step would be misaligned, and in place it would read results.
            return (block.columns & (kStep - 1)) != 0 && (block.columns < kStep || block.nonTemporalStores ||
                                                          ((block.inputs[I].data == block.output) || ...));
        }
    }

    static HWY_INLINE void ComputeStep(On<F> function, Out *to, bool nonTemporalStores, const In *...from)
    {
        if constexpr (kTakesPairs) {
            const LanesOf<Out, D> d;
            StorePairs(Apply(function, LoadFromPairs(d, from, false)...),
                       Apply(function, LoadFromPairs(d, from, true)...), to, nonTemporalStores);
        } else {
            StoreWholeLanes(Apply(function, LoadLanes(D(), from)...), to, nonTemporalStores);
        }
    }

    static HWY_INLINE void ComputeRow(On<F> function, Out *to, int64_t columns, bool nonTemporalStores,
                                      const RowReader<In> &...inputs)
    {
        const int64_t last = columns - kStep;
        int64_t at = 0;
        if constexpr (kMasksRowEnds) {
            for (; at <= last; at += kStep) {
                ComputeStep(function, to + at, nonTemporalStores, inputs.At(at)...);
            }
            for (int64_t left = kStep; left > 0 && at < columns; left -= kLaneCount<D>, at += kLaneCount<D>) {
                const int64_t count = kTakesPairs ? std::min(columns - at, kLaneCount<D>) : columns & (kStep - 1);
                StoreLanes(Apply(function, LoadLanes(D(), inputs.At(at), count)...), to + at, count);
            }
        } else {
            do {
                do {
                    ComputeStep(function, to + at, nonTemporalStores, inputs.At(at)...);
                    at += kStep;
                } while (at <= last);
            } while (std::exchange(at, last) != columns);
        }
    }

    static HWY_INLINE void ComputeRows(const PointwiseBlock &block, RowReader<In>... inputs)
    {
        // Read once, because the stores might change the block as far as the compiler knows.
        const bool nonTemporalStores = block.nonTemporalStores;
        const int64_t columns = block.columns;
        const auto function = FunctionSettings::Make<On<F>>(block.settings);
        for (int64_t plane = 0; plane < block.planes && columns != 0; ++plane) {
            (inputs.StartPlane(plane), ...);
            std::byte *row = block.output + plane * block.outputPlaneBytes;
            for (int64_t left = block.rows; left > 0; --left, row += block.outputRowBytes) {
                (inputs.StartRow(), ...);
                ComputeRow(function, reinterpret_cast<Out *>(row), columns, nonTemporalStores, inputs...);
            }
        }
    }
};

// The sign of a 16-bit float is changed where it lies, with no widening and no rounding.
struct FlipSign {};
struct ClearSign {};

template <class V> HWY_INLINE V Apply(On<FlipSign>, V x) { return hn::Xor(x, Like(x, 0x8000)); }
template <class V> HWY_INLINE V Apply(On<ClearSign>, V x) { return hn::And(x, Like(x, 0x7FFF)); }

} // namespace Impl

template <class F, class Out, class... In> constexpr BlockFunction LoopOf(Formula<F, Out, In...>)
{
    return Impl::Loop<F, Out, std::index_sequence_for<In...>, In...>::Run;
}

template <class T>
    requires Mki::Is16BitFloat<T>
constexpr BlockFunction LoopOf(Formula<Fn::Neg, T, T>)
{
    return LoopOf(Formula<Impl::FlipSign, uint16_t, uint16_t>());
}

template <class T>
    requires Mki::Is16BitFloat<T>
constexpr BlockFunction LoopOf(Formula<Fn::Abs, T, T>)
{
    return LoopOf(Formula<Impl::ClearSign, uint16_t, uint16_t>());
}

template <class T>
    requires(!std::same_as<T, bool>)
constexpr BlockFunction LoopOf(Formula<Fn::Cast<T>, T, T>)
{
    return LoopOf(Formula<Fn::Identity, BitsOf<T>, BitsOf<T>>());
}

} // namespace AsdOps::Pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
