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
#include "kernels/common/cpu/pointwise_driver.h"
#include "kernels/common/pointwise/formula.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace Detail {

// A repeated element is spread over a buffer that is read again and again, so one loop serves every broadcast.
template <class T, class D> class RowReader {
public:
    HWY_INLINE RowReader(const PointwiseBlock::Input &input, std::byte *buffer)
        : input_(input), step_(input.repeats ? 0 : kLaneCount<D>), buffer_(reinterpret_cast<T *>(buffer))
    {
    }

    HWY_INLINE void StartPlane(int64_t plane) { row_ = input_.data + plane * input_.planeBytes; }
    HWY_INLINE void StartRow()
    {
        at_ = reinterpret_cast<const T *>(row_);
        if (step_ == 0) [[unlikely]] {
            const StoredLanes<T, D> d;
            hn::Store(hn::Set(d, *Stored(at_)), d, Stored(buffer_));
            at_ = buffer_;
        }
        row_ += input_.rowBytes;
    }
    HWY_INLINE auto Next() { return LoadLanes(D(), std::exchange(at_, at_ + step_)); }
    HWY_INLINE auto Last(int64_t count) const { return LoadLanes(D(), at_, count); }

private:
    const PointwiseBlock::Input &input_;
    int64_t step_;
    T *buffer_;
    const std::byte *row_ = nullptr;
    const T *at_ = nullptr;
};

template <class F, class Out, class D, class... Readers>
HWY_INLINE void ComputeRows(const PointwiseBlock &block, Readers... inputs)
{
    // Read once, because the stores might change the block as far as the compiler knows.
    const bool streams = block.streams;
    const int64_t rest = block.columns & (kLaneCount<D> - 1);
    const int64_t whole = block.columns - rest;
    for (int64_t plane = 0; plane < block.planes; ++plane) {
        (inputs.StartPlane(plane), ...);
        std::byte *row = block.output + plane * block.outputPlaneBytes;
        for (int64_t left = block.rows; left > 0; --left, row += block.outputRowBytes) {
            (inputs.StartRow(), ...);
            Out *to = reinterpret_cast<Out *>(row);
            for (const Out *end = to + whole; to != end; to += kLaneCount<D>) {
                StoreWholeLanes(Apply(On<F>(), inputs.Next()...), to, streams);
            }
            if (rest != 0) {
                StoreLanes(Apply(On<F>(), inputs.Last(rest)...), to, rest);
            }
        }
    }
}

template <class F, class Out, class Indices, class... In> struct Loop;
template <class F, class Out, size_t... I, class... In> struct Loop<F, Out, std::index_sequence<I...>, In...> {
    static void Run(const PointwiseBlock &block)
    {
        // The widest type fills a vector, and the others take as many lanes.
        using D = hn::ScalableTag<hwy::UnsignedFromSize<std::max({sizeof(ComputeOf<Out>), sizeof(ComputeOf<In>)...})>>;
        HWY_ALIGN std::byte buffers[sizeof...(In)][HWY_MAX_BYTES];
        ComputeRows<F, Out, D>(block, RowReader<In, D>(block.inputs[I], buffers[I])...);
    }
};

} // namespace Detail

template <class F, class Out, class... In> constexpr BlockFunction LoopOf(Formula<F, Out, In...>)
{
    return Detail::Loop<F, Out, std::index_sequence_for<In...>, In...>::Run;
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
