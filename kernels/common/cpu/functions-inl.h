// The vector forms of the functions in kernels/common/functions.h.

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
template <class F> struct On : F {};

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
template <HasPow V> HWY_INLINE V Apply(On<Fn::Pow>, V a, V b) { return Pow(a, b); }

template <class V> HWY_INLINE V Apply(On<Fn::Div>, V a, V b)
{
    if constexpr (std::floating_point<hn::TFromV<V>>) {
        return hn::Div(a, b);
    } else {
        // If both integers are exact in double, their quotient in double truncates to the right integer.
        using T = hn::TFromV<V>;
        const hn::DFromV<V> d;
        const auto traps = hn::Or(hn::Eq(b, Like(b, 0)), hn::Eq(b, Like(b, -1)));
        const V divisor = hn::IfThenElse(traps, Like(b, 1), b);
        if constexpr (sizeof(T) == sizeof(int32_t)) {
            const hn::Repartition<double, decltype(d)> wide;
            const auto lower = hn::Div(hn::PromoteLowerTo(wide, a), hn::PromoteLowerTo(wide, divisor));
            const auto upper = hn::Div(hn::PromoteUpperTo(wide, a), hn::PromoteUpperTo(wide, divisor));
            const hn::Half<decltype(d)> half;
            return hn::IfThenElse(traps, hn::Mul(a, b),
                                  hn::Combine(d, hn::DemoteInRangeTo(half, upper), hn::DemoteInRangeTo(half, lower)));
        } else {
            const auto dividend = CastLanes<double>(a);
            const auto holds = hn::RebindMask(d, hn::Lt(hn::Abs(dividend), Like(dividend, 0x1p53)));
            const V fast = hn::ConvertInRangeTo(d, hn::Div(dividend, CastLanes<double>(divisor)));
            return Patched<Fn::Div>(fast, hn::AndNot(traps, holds), a, b);
        }
    }
}

template <class V>
    requires std::integral<hn::TFromV<V>>
HWY_INLINE V Apply(On<Fn::Pow>, V base, V exponent)
{
    const hn::DFromV<V> d;
    const V one = Like(base, 1);
    // With a negative exponent only 1 and −1 are not 0, and only its last bit matters to them.
    const auto isNegative = hn::IsNegative(exponent);
    V power = hn::IfThenZeroElse(hn::And(isNegative, hn::Ne(hn::Abs(base), one)), one);
    V bits = hn::IfThenElse(isNegative, hn::And(exponent, one), exponent);
    for (; !hn::AllTrue(d, hn::Eq(bits, hn::Zero(d))); bits = hn::ShiftRight<1>(bits)) {
        power = hn::IfThenElse(hn::TestBit(bits, one), hn::Mul(power, base), power);
        base = hn::Mul(base, base);
    }
    return power;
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
template <class V> HWY_INLINE V Apply(On<Fn::Erf>, V x) { return Erf(x); }

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
