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
        : row_(input.data), rowBytes_(input.rowBytes), step_(input.repeats ? 0 : kLaneCount<D>),
          buffer_(reinterpret_cast<T *>(buffer))
    {
    }

    HWY_INLINE void StartRow(int64_t row)
    {
        at_ = reinterpret_cast<const T *>(row_ + row * rowBytes_);
        if (step_ == 0) {
            const StoredLanes<T, D> d;
            hn::Store(hn::Set(d, *Stored(at_)), d, Stored(buffer_));
            at_ = buffer_;
        }
    }
    HWY_INLINE auto Next() { return LoadLanes(D(), std::exchange(at_, at_ + step_)); }
    HWY_INLINE auto Last(int64_t count) const { return LoadLanes(D(), at_, count); }

private:
    const std::byte *row_;
    int64_t rowBytes_;
    int64_t step_;
    T *buffer_;
    const T *at_ = nullptr;
};

template <class F, class Out, class D, class... Readers>
HWY_INLINE void ComputeRows(const PointwiseBlock &block, Readers... inputs)
{
    // Copied, because the stores might change the block as far as the compiler knows.
    const auto [rows, columns, output, outputRowBytes, streams, unused] = block;
    const int64_t rest = columns & (kLaneCount<D> - 1);
    for (int64_t row = 0; row < rows; ++row) {
        (inputs.StartRow(row), ...);
        Out *to = reinterpret_cast<Out *>(output + row * outputRowBytes);
        for (const Out *end = to + (columns - rest); to != end; to += kLaneCount<D>) {
            StoreWholeLanes(Apply(On<F>(), inputs.Next()...), to, streams);
        }
        if (rest != 0) {
            StoreLanes(Apply(On<F>(), inputs.Last(rest)...), to, rest);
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
