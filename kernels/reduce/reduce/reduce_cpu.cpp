#include <algorithm>

#include "kernels/reduce/reduce/reduce_driver.h"
#include "kernels/reduce/reduce/reduce_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/reduce/reduce_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::ReduceOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using Tiling = ReduceTilingData;
static_assert(ReduceLoops::kTermsPerGroup == kGroupTerms);

// Lanes of 64 bits hold every element and every position exactly.
template <class T> using PositionLane = std::conditional_t<Mki::IsFloat<T>, double, int64_t>;

// The extra is the position of the maximum.
template <class T> struct ArgmaxReducer : MaxReducer<T, PositionLane<T>> {
    using Out = int64_t;
    using D = hn::ScalableTag<PositionLane<T>>;
    using V = hn::Vec<D>;
    static constexpr bool kHasExtra = true;

    HWY_INLINE Partial<V> Of(V terms, int64_t position) const
    {
        return {MirrorIf(this->mirrors, terms), hn::Set(D(), static_cast<PositionLane<T>>(position))};
    }
    static HWY_INLINE Partial<V> Merge(Partial<V> earlier, Partial<V> later)
    {
        const auto wins = hn::And(IsAboveOrNaN(later.value, earlier.value), hn::Eq(earlier.value, earlier.value));
        return {hn::IfThenElse(wins, later.value, earlier.value), hn::IfThenElse(wins, later.extra, earlier.extra)};
    }
    static HWY_INLINE V Finish(Partial<V> partial) { return partial.extra; }
};

template <class R> HWY_INLINE R ReducerFor(const Tiling &tiling)
{
    R reducer;
    if constexpr (requires { reducer.mirrors; }) {
        reducer.mirrors = tiling.mirrors;
    }
    return reducer;
}

template <class R> HWY_INLINE auto ReduceTerms(R reducer, const typename R::Element *terms, int64_t count, int64_t)
{
    return ReduceRun(reducer, terms, count);
}

// Finding the maximum and then looking for it in the cache is faster than keeping a position in every lane.
template <class T>
HWY_INLINE Partial<PositionLane<T>> ReduceTerms(ArgmaxReducer<T> argmax, const T *terms, int64_t count,
                                                int64_t position)
{
    using R = MaxReducer<T>;
    const typename R::D d;
    const R reducer = {{}, argmax.mirrors};
    const auto top = ReduceRun(reducer, terms, count).value;
    const auto wanted = MirrorIf(reducer.mirrors, hn::Set(d, top));
    for (int64_t at = 0;; at += R::kLanes) {
        const auto some = R::Load(terms + at, std::min(R::kLanes, count - at));
        const auto misses = hn::AndNot(hn::Eq(some, wanted), hn::Eq(some, some));
        if (!hn::AllTrue(d, misses) || at + R::kLanes >= count) {
            const int64_t lane = hn::FindFirstTrue(d, hn::Not(misses));
            return {top, static_cast<PositionLane<T>>(position + at + lane)};
        }
    }
}

template <class R> struct Loops {
    using T = typename R::Element;
    using Lane = typename R::Lane;
    using Lanes = Partial<typename R::V>;
    static constexpr int64_t kLanes = R::kLanes;

    static HWY_INLINE Lane *At(std::byte *array, int64_t index) { return reinterpret_cast<Lane *>(array) + index; }

    static HWY_INLINE Lanes Read(PartialArrays from, int64_t at, int64_t count = kLanes)
    {
        const typename R::D d;
        return {LoadLanes(d, At(from.values, at), count, 1),
                R::kHasExtra ? LoadLanes(d, At(from.extras, at), count, 1) : hn::Zero(d)};
    }

    static HWY_INLINE void Write(Lanes lanes, PartialArrays to, int64_t at)
    {
        StoreWholeLanes(lanes.value, At(to.values, at));
        if constexpr (R::kHasExtra) {
            StoreWholeLanes(lanes.extra, At(to.extras, at));
        }
    }

    static void Clear(PartialArrays partials, int64_t count)
    {
        for (int64_t at = 0; at < count; at += kLanes) {
            Write(R::Empty(), partials, at);
        }
    }

    static HWY_INLINE void WriteOne(Partial<Lane> partial, PartialArrays to, int64_t at)
    {
        *At(to.values, at) = partial.value;
        if constexpr (R::kHasExtra) {
            *At(to.extras, at) = partial.extra;
        }
    }

    static void TakeInner(const Tiling &tiling, const TermBlock &block, PartialArrays partials)
    {
        const R reducer = ReducerFor<R>(tiling);
        for (int64_t output = 0; output < block.outputs; ++output) {
            const T *terms = reinterpret_cast<const T *>(block.data) + output * block.outputStride;
            WriteOne(ReduceTerms(reducer, terms, block.terms, block.position), partials, output);
        }
    }

    // Terms `begin` to `end` - 1 of `count` neighbouring outputs.
    static HWY_INLINE Lanes TakeColumn(R reducer, Lanes partial, const TermBlock &block, int64_t output, int64_t count,
                                       int64_t begin, int64_t end)
    {
        const T *column = reinterpret_cast<const T *>(block.data) + output;
        int64_t at = begin;
        for (; at + kGroupTerms <= end; at += kGroupTerms) {
            partial = R::Merge(partial, ReduceGroup(reducer, column + at * block.termStride, block.termStride, count,
                                                    block.position + at));
        }
        for (; at < end; ++at) {
            partial =
                R::Merge(partial, reducer.Of(R::Load(column + at * block.termStride, count), block.position + at));
        }
        return partial;
    }

    static void TakeOuter(const Tiling &tiling, const TermBlock &given, PartialArrays partials)
    {
        const TermBlock block = given; // a copy, which no store can alias
        const R reducer = ReducerFor<R>(tiling);
        const int64_t band = block.outputs > kLanes ? tiling.bandGroups * kGroupTerms : block.terms;
        for (int64_t begin = 0; begin < block.terms; begin += band) {
            const int64_t end = std::min(begin + band, block.terms);
            int64_t output = 0;
            // The usual band, with no count to test between its few instructions.
            for (; end == begin + kGroupTerms && output + kLanes <= block.outputs; output += kLanes) {
                Write(TakeColumn(reducer, Read(partials, output), block, output, kLanes, begin, begin + kGroupTerms),
                      partials, output);
            }
            for (; output < block.outputs; output += kLanes) {
                const int64_t count = std::min(kLanes, block.outputs - output);
                Write(TakeColumn(reducer, Read(partials, output), block, output, count, begin, end), partials, output);
            }
        }
    }

    static void Merge(PartialArrays partials, PartialArrays later, int64_t count)
    {
        for (int64_t at = 0; at < count; at += kLanes) {
            Write(R::Merge(Read(partials, at), Read(later, at, std::min(kLanes, count - at))), partials, at);
        }
    }

    static void Finish(const Tiling &tiling, PartialArrays partials, int64_t count, std::byte *out)
    {
        using Out = typename R::Out;
        const R reducer = ReducerFor<R>(tiling);
        const int64_t stride = count == 1 ? 1 : tiling.outputs.ColumnStride(1);
        for (int64_t at = 0; at < count; at += kLanes) {
            auto results = reducer.Finish(Read(partials, at));
            if constexpr (std::same_as<R, SumReducer<T>> && Mki::IsFloat<T>) {
                if (tiling.averages) {
                    results = hn::Div(results, hn::Set(typename R::D(), static_cast<Lane>(tiling.pieces.total)));
                }
            }
            StoreLanes(CastLanes<Out>(results), reinterpret_cast<Out *>(out) + at * stride,
                       std::min(kLanes, count - at), stride);
        }
    }

    static constexpr ReduceLoops kTable = {sizeof(Lane), R::kHasExtra, Clear, TakeInner, TakeOuter, Merge, Finish};
};

const ReduceLoops *LoopsFor(ReducerKind reducer, Mki::TensorDType dtype)
{
    const ReduceLoops *loops = nullptr;
    Mki::VisitDtype<Mki::kArithmeticDtypes>(dtype, [&]<class T>() {
        switch (reducer) {
        case ReducerKind::SUM: loops = &Loops<SumReducer<T>>::kTable; break;
        case ReducerKind::MAX: loops = &Loops<MaxReducer<T>>::kTable; break;
        case ReducerKind::ARGMAX: loops = &Loops<ArgmaxReducer<T>>::kTable; break;
        }
    });
    return loops;
}

} // namespace
} // namespace AsdOps::ReduceOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::ReduceOp {
namespace {
HWY_EXPORT(LoopsFor);
} // namespace

Mki::Status ReduceOnCpu(const Mki::KernelArgs &args)
{
    const ReducerKind reducer = args.Tiling<ReduceTilingData>().reducer;
    RunReduce(args, *HWY_DYNAMIC_DISPATCH(LoopsFor)(reducer, args.launch.GetInDesc(X).dtype));
    return {};
}

} // namespace AsdOps::ReduceOp
#endif
