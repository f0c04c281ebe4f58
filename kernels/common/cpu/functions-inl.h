// The vector forms of the functions in pointwise/functions.h.

#if defined(MKI_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_FUNCTIONS_INL_H
#undef MKI_FUNCTIONS_INL_H
#else
#define MKI_FUNCTIONS_INL_H
#endif

#include "kernels/common/cpu/cast-inl.h"
#include "kernels/common/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

/// Chooses an overload of `Apply`. It lives in this namespace so that overloads in later files are found too.
template <class F> struct On {};

/// A function with no overload of its own is still right, but slow.
template <class F, class... V> HWY_INLINE auto Apply(On<F>, V... inputs) { return ByLane<F>(inputs...); }

template <class V> HWY_INLINE V Apply(On<Fn::Identity>, V x) { return x; }
template <class To, class V> HWY_INLINE auto Apply(On<Fn::Cast<To>>, V x) { return CastLanes<To>(x); }
template <class Bools, class V> HWY_INLINE V Apply(On<Fn::Where>, Bools condition, V a, V b)
{
    return hn::IfThenElse(MaskOf(hn::DFromV<V>(), condition), a, b);
}

template <class V> HWY_INLINE V Apply(On<Fn::Neg>, V x) { return hn::Neg(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Abs>, V x) { return hn::Abs(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Add>, V a, V b) { return hn::Add(a, b); }
template <class V> HWY_INLINE V Apply(On<Fn::Sub>, V a, V b) { return hn::Sub(a, b); }
template <class V> HWY_INLINE V Apply(On<Fn::Mul>, V a, V b) { return hn::Mul(a, b); }
template <FloatLanes V> HWY_INLINE V Apply(On<Fn::Pow>, V a, V b) { return Pow(a, b); }

template <class V> HWY_INLINE V Apply(On<Fn::Div>, V a, V b)
{
    if constexpr (std::floating_point<hn::TFromV<V>>) {
        return hn::Div(a, b);
    } else if constexpr (sizeof(hn::TFromV<V>) == sizeof(int32_t)) {
        const auto traps = hn::Or(hn::Eq(b, Like(b, 0)), hn::Eq(b, Like(b, -1)));
        return hn::IfThenElse(traps, hn::Mul(a, b), hn::Div(a, hn::IfThenElse(traps, Like(b, 1), b)));
    } else {
        return ByLane<Fn::Div>(a, b);
    }
}

template <class V> HWY_INLINE V UnlessNaN(V result, V a, V b)
{
    if constexpr (std::floating_point<hn::TFromV<V>>) {
        return hn::IfThenElse(hn::IsEitherNaN(a, b), hn::NaN(hn::DFromV<V>()), result);
    } else {
        return result;
    }
}
template <class V> HWY_INLINE V Apply(On<Fn::Max>, V a, V b) { return UnlessNaN(hn::Max(a, b), a, b); }
template <class V> HWY_INLINE V Apply(On<Fn::Min>, V a, V b) { return UnlessNaN(hn::Min(a, b), a, b); }

template <class V> HWY_INLINE auto IsZero(V x) { return hn::Eq(x, Like(x, 0)); }
template <class V> HWY_INLINE auto Apply(On<Fn::Equal>, V a, V b) { return BoolsOf(hn::DFromV<V>(), hn::Eq(a, b)); }
template <class V> HWY_INLINE auto Apply(On<Fn::Less>, V a, V b) { return BoolsOf(hn::DFromV<V>(), hn::Lt(a, b)); }
template <class V> HWY_INLINE auto Apply(On<Fn::Greater>, V a, V b) { return BoolsOf(hn::DFromV<V>(), hn::Gt(a, b)); }
template <class V> HWY_INLINE auto Apply(On<Fn::Not>, V x) { return BoolsOf(hn::DFromV<V>(), IsZero(x)); }
template <class V> HWY_INLINE auto Apply(On<Fn::And>, V a, V b)
{
    return BoolsOf(hn::DFromV<V>(), hn::Not(hn::Or(IsZero(a), IsZero(b))));
}
template <class V> HWY_INLINE auto Apply(On<Fn::Or>, V a, V b)
{
    return BoolsOf(hn::DFromV<V>(), hn::Not(hn::And(IsZero(a), IsZero(b))));
}

template <class V> HWY_INLINE V Apply(On<Fn::Sqrt>, V x) { return hn::Sqrt(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Rsqrt>, V x) { return hn::Div(Like(x, 1), hn::Sqrt(x)); }
template <class V> HWY_INLINE V Apply(On<Fn::Reciprocal>, V x) { return hn::Div(Like(x, 1), x); }
template <class V> HWY_INLINE V Apply(On<Fn::Exp>, V x) { return Exp(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Log>, V x) { return Log(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Sin>, V x) { return Sin(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Cos>, V x) { return Cos(x); }
template <class V> HWY_INLINE V Apply(On<Fn::Tanh>, V x) { return Tanh(x); }
template <FloatLanes V> HWY_INLINE V Apply(On<Fn::Erf>, V x) { return Erf(x); }

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
