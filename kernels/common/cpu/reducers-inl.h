// Reducers: what a vector loop needs to know to find a sum or an extreme.

#if defined(MKI_REDUCERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_REDUCERS_INL_H
#undef MKI_REDUCERS_INL_H
#else
#define MKI_REDUCERS_INL_H
#endif

#include <algorithm>
#include <limits>

#include "kernels/common/cpu/functions-inl.h"
#include "kernels/common/total.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

/// A partial result of a reduction, in each lane or as a single number. Not every reducer uses `extra`.
template <class V> struct Partial {
    V value;
    V extra;
};

/// The base of a reducer that takes elements of type `T` into lanes of type `L`. A reducer adds `Empty()`,
/// `Of(terms, position)`, `Merge(earlier, later)` and `Finish(partial)`, and for `ReduceRun` also `Fold(partial)`,
/// which merges the lanes.
template <class T, class L> struct Reducer {
    using Element = T;
    using Out = T;
    using Lane = L;
    using D = hn::ScalableTag<Lane>;
    using V = hn::Vec<D>;
    static constexpr int64_t kLanes = kLaneCount<D>;
    static constexpr bool kHasExtra = false;

    static HWY_INLINE V Load(const T *from, int64_t count = kLanes, int64_t stride = 1)
    {
        return CastLanes<Lane>(LoadLanes(D(), from, count, stride));
    }
};

/// The vector form of `Total`, with its error as the extra.
template <class T> struct SumReducer : Reducer<T, SumOf<T>> {
    using D = hn::ScalableTag<SumOf<T>>;
    using V = hn::Vec<D>;
    static constexpr bool kHasExtra = std::same_as<T, double>;

    static HWY_INLINE Partial<V> Of(V terms, int64_t = 0) { return {terms, hn::Zero(D())}; }
    static HWY_INLINE Partial<V> Empty() { return Of(hn::Zero(D())); }
    static HWY_INLINE Partial<V> Merge(Partial<V> a, Partial<V> b)
    {
        const V both = hn::Add(a.value, b.value);
        if constexpr (kHasExtra) {
            const V fromB = hn::Sub(both, a.value);
            const V lost = hn::Add(hn::Sub(a.value, hn::Sub(both, fromB)), hn::Sub(b.value, fromB));
            return {both, hn::Add(hn::Add(a.extra, b.extra), lost)};
        } else {
            return Of(both);
        }
    }
    static HWY_INLINE Partial<SumOf<T>> Fold(Partial<V> partial)
    {
        return {hn::ReduceSum(D(), partial.value), kHasExtra ? hn::ReduceSum(D(), partial.extra) : 0};
    }
    static HWY_INLINE V Finish(Partial<V> partial)
    {
        if constexpr (kHasExtra) {
            return hn::Add(partial.value, hn::IfThenElseZero(hn::IsFinite(partial.extra), partial.extra));
        } else {
            return partial.value;
        }
    }
};

/// The vector form of `Mirror`, as a choice that costs no branch.
template <class V> HWY_INLINE V MirrorIf(bool mirrors, V v)
{
    using Lane = hn::TFromV<V>;
    constexpr auto kFlipped = static_cast<Lane>(std::integral<Lane> ? -1.0 : -0.0);
    return hn::Xor(v, hn::Set(hn::DFromV<V>(), mirrors ? kFlipped : Lane{0}));
}

/// Set where `v` is above `bar`, and where either is NaN.
template <class V> HWY_INLINE auto IsAboveOrNaN(V v, V bar) { return hn::Not(hn::Le(v, bar)); }

/// The maximum or, if it `mirrors`, the minimum.
template <class T, class Lane = ComputeOf<T>> struct MaxReducer : Reducer<T, Lane> {
    using D = hn::ScalableTag<Lane>;
    using V = hn::Vec<D>;

    bool mirrors = false;

    HWY_INLINE Partial<V> Of(V terms, int64_t = 0) const { return {MirrorIf(mirrors, terms), hn::Zero(D())}; }
    static HWY_INLINE Partial<V> Empty()
    {
        using Limits = std::numeric_limits<Lane>;
        return {hn::Set(D(), Limits::has_infinity ? -Limits::infinity() : Limits::lowest()), hn::Zero(D())};
    }
    static HWY_INLINE Partial<V> Merge(Partial<V> a, Partial<V> b)
    {
        return {Apply(On<Fn::Max>(), a.value, b.value), a.extra};
    }
    static HWY_INLINE Partial<Lane> Fold(Partial<V> partial)
    {
        const bool hasNaN = !hn::AllTrue(D(), hn::Eq(partial.value, partial.value));
        return {hasNaN ? std::numeric_limits<Lane>::quiet_NaN() : hn::ReduceMax(D(), partial.value), 0};
    }
    HWY_INLINE V Finish(Partial<V> partial) const { return MirrorIf(mirrors, partial.value); }
};

inline constexpr int64_t kGroupTerms = 4;

/// Merges `kGroupTerms` vectors of `count` elements, `apart` from each other. Only the group's result then
/// has to wait for the running one.
template <class R>
HWY_INLINE auto ReduceGroup(R reducer, const typename R::Element *from, int64_t apart, int64_t count, int64_t position)
{
    const auto term = [&](int64_t i) HWY_ATTR { return reducer.Of(R::Load(from + i * apart, count), position + i); };
    return R::Merge(R::Merge(term(0), term(1)), R::Merge(term(2), term(3)));
}

/// `SumOfGroup` divides its terms by this. Quarters of bfloat16 are exact, and their sum cannot overflow.
template <class T> inline constexpr double kGroupDivisor = std::same_as<T, Mki::bf16_t> ? 4 : 1;

/// Four terms lose almost nothing, so they are added without widening to float64 and without compensation.
template <class D, class T> HWY_INLINE auto SumOfGroup(D d, const T *from, int64_t apart, int64_t count)
{
    const auto term = [&](int64_t i) HWY_ATTR { return LoadLanes(d, from + i * apart, count, 1); };
    if constexpr (kGroupDivisor<T> != 1) {
        const auto share = hn::Set(LanesOf<T, D>(), 1 / kGroupDivisor<T>);
        const auto pair = [&](int64_t i) HWY_ATTR { return hn::MulAdd(term(i), share, hn::Mul(term(i + 1), share)); };
        return hn::Add(pair(0), pair(2));
    } else {
        return hn::Add(hn::Add(term(0), term(1)), hn::Add(term(2), term(3)));
    }
}

template <class T>
    requires Mki::Is16BitFloat<T> || std::same_as<T, double>
HWY_INLINE auto ReduceGroup(SumReducer<T>, const T *from, int64_t apart, int64_t count, int64_t)
{
    const typename SumReducer<T>::D d;
    const auto sum = CastLanes<double>(SumOfGroup(d, from, apart, count));
    return SumReducer<T>::Of(kGroupDivisor<T> != 1 ? hn::Mul(sum, hn::Set(d, kGroupDivisor<T>)) : sum);
}

/// Merges `count` neighbouring elements into `partial`. A run may be cut at any multiple of 128 elements, and gives the
/// same bits.
template <class R>
HWY_INLINE auto MergeRunInto(Partial<typename R::V> partial, R reducer, const typename R::Element *from, int64_t count)
{
    constexpr int64_t kLanes = R::kLanes;
    const auto empty = R::Empty();
    int64_t at = 0;
    using T = R::Element;
    if constexpr (std::same_as<R, SumReducer<T>> && Mki::Is16BitFloat<T>) {
        // Two groups fill the lanes of a float32 vector.
        const typename R::D d;
        for (; at + 2 * kGroupTerms * kLanes <= count; at += 2 * kGroupTerms * kLanes) {
            const auto both = SumOfGroup(hn::ScalableTag<float>(), from + at, 2 * kLanes, 2 * kLanes);
            const auto sum = hn::Add(hn::PromoteLowerTo(d, both), hn::PromoteUpperTo(d, both));
            partial.value = hn::MulAdd(sum, hn::Set(d, kGroupDivisor<T>), partial.value);
        }
    }
    for (; at + kGroupTerms * kLanes <= count; at += kGroupTerms * kLanes) {
        partial = R::Merge(partial, ReduceGroup(reducer, from + at, kLanes, kLanes, 0));
    }
    for (; at < count; at += kLanes) {
        const int64_t some = std::min(kLanes, count - at);
        auto terms = reducer.Of(R::Load(from + at, some));
        terms.value = hn::IfThenElse(hn::FirstN(typename R::D(), some), terms.value, empty.value);
        partial = R::Merge(partial, terms);
    }
    return partial;
}

/// Reduces `count` neighbouring elements, in an order that does not depend on their address.
template <class R> HWY_INLINE auto ReduceRun(R reducer, const typename R::Element *from, int64_t count)
{
    return R::Fold(MergeRunInto(R::Empty(), reducer, from, count));
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
