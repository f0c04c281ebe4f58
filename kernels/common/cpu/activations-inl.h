// The vector forms of the functions in kernels/common/activations.h. For a negative x the share is applied as two
// factors, because the share underflows float before the result does.

#if defined(MKI_ACTIVATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ACTIVATIONS_INL_H
#undef MKI_ACTIVATIONS_INL_H
#else
#define MKI_ACTIVATIONS_INL_H
#endif

#include "kernels/common/activations.h"
#include "kernels/common/cpu/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace Detail {

// Up to this size, a value times two factors that were flushed to 0 would have rounded to 0 anyway.
inline constexpr double kLargestShared = 0x1p60;
// Both GELUs' shares are 0 or 1 from here on.
inline constexpr double kGeluReach = 20;

// a · b + c with the product unrounded, also where `hn::MulAdd` is two instructions.
template <class V> HWY_INLINE V Fused(V a, V b, V c)
{
#if HWY_NATIVE_FMA
    return hn::MulAdd(a, b, c);
#else
    const hn::DFromV<V> d;
    const hn::Repartition<double, decltype(d)> wide;
    const auto half = [&](auto widen) HWY_ATTR {
        return hn::DemoteTo(hn::Half<decltype(d)>(), hn::MulAdd(widen(a), widen(b), widen(c)));
    };
    return hn::Combine(d, half([wide](V v) HWY_ATTR { return hn::PromoteUpperTo(wide, v); }),
                       half([wide](V v) HWY_ATTR { return hn::PromoteLowerTo(wide, v); }));
#endif
}

// Returns the rounding error of a · b.
template <class V> HWY_INLINE V LostOfProduct(V a, V b)
{
    return HWY_NATIVE_FMA ? hn::MulSub(a, b, hn::Mul(a, b)) : Fused(a, b, hn::Neg(hn::Mul(a, b)));
}

// value · sigmoid(t), where t has the sign of x and −|t| / 2 is `half` + `tail`.
template <class V, class... Tail> HWY_INLINE V TimesSigmoid(V value, V x, V half, Tail... tail)
{
    const auto [mantissa, power] = FactorsOfExp<0>(half, tail...);
    const V root = hn::Mul(mantissa, power);
    const V factor = hn::IfNegativeThenElse(x, root, Like(x, 1));
    return hn::Mul(hn::Div(hn::Mul(value, factor), hn::MulAdd(root, root, Like(x, 1))), factor);
}

template <class V> HWY_INLINE V TimesShare(Fn::LogisticShare, V value, V x)
{
    return TimesSigmoid(value, x, hn::Mul(hn::Abs(x), Like(x, -0.5)));
}

template <class V> HWY_INLINE V TimesShare(Fn::TanhShare, V value, V x)
{
    constexpr double kCubic = Fn::TanhShare::kCubic;
    const V size = AtMost(hn::Abs(x), kGeluReach);
    const V square = hn::Mul(size, size);
    const V slope = Fused(square, Like(x, -kCubic), Like(x, -Fn::TanhShare::kLinear));
    // In the tail, exp magnifies by 100 the rounding errors of the square, its coefficient and the last product, so
    // they are carried along.
    const V lostOfSlope = hn::MulAdd(LostOfProduct(size, size), Like(x, -kCubic),
                                     hn::Mul(square, Like(x, static_cast<float>(kCubic) - kCubic)));
    const V lost = hn::MulAdd(size, lostOfSlope, LostOfProduct(size, slope));
    return TimesSigmoid(value, x, hn::Mul(size, slope), lost);
}

} // namespace Detail

template <OfFloats V> HWY_INLINE V Apply(On<Fn::Relu>, V x) { return hn::IfThenZeroElse(hn::Lt(x, Like(x, 0)), x); }

template <OfFloats V> HWY_INLINE V Apply(On<Fn::Relu2>, V x)
{
    return hn::IfThenZeroElse(hn::Lt(x, Like(x, 0)), hn::Mul(x, x));
}

// log(1 + e) is 2 atanh s, with s = e / (2 + e), which is at most a third.
template <OfFloats V> HWY_INLINE V Apply(On<Fn::Softplus>, V x)
{
    const V e = Exp(hn::Neg(hn::Abs(x)));
    const V share = hn::Div(Like(x, 1), hn::Add(e, Like(x, 2)));
    const V s = hn::Mul(AtLeast(e, 0x1p-30), share); // below that its square would underflow, and counts for nothing
    const V series = Polynomial(hn::Mul(s, s), 2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13);
    return hn::MulAdd(e, hn::Mul(share, series), Apply(On<Fn::Relu>(), x));
}

template <OfFloats V> HWY_INLINE V Apply(On<Fn::Sigmoid>, V x)
{
    return Detail::TimesShare(Fn::LogisticShare(), Like(x, 1), x);
}

template <class Share, OfFloats V> HWY_INLINE V Apply(On<Fn::SelfGated<Share>>, V x)
{
    return Detail::TimesShare(Share(), x, x);
}

// max(x, 0) − |x| · Φ(−|x|), where Φ(−s) is exp(−s² / 2) times a ratio of polynomials.
template <OfFloats V> HWY_INLINE V Apply(On<Fn::Gelu>, V x)
{
    const V size = AtMost(hn::Abs(x), Detail::kGeluReach);
    const V slope = hn::Mul(size, Like(x, -0.5));
    const auto [mantissa, power] =
        FactorsOfExp<kPastSubnormals>(hn::Mul(size, slope), Detail::LostOfProduct(size, slope));
    const V above = Polynomial(size, 0.5, 0.437596112, 0.182691008, 0.0404421054, 0.00408564555);
    const V below = Polynomial(size, 1, 1.67307711, 1.20030046, 0.468027234, 0.101379901, 0.0102410726);
    // This is a product rather than a maximum, so that −inf gives NaN.
    const V positive = hn::Mul(x, hn::IfThenZeroElse(hn::Lt(x, Like(x, 0)), Like(x, 1)));
    // The factors are paired so that neither pair underflows: the mantissa is tiny, and so is the size or the power,
    // but not both.
    return hn::NegMulAdd(hn::Mul(hn::Div(above, below), mantissa), hn::Mul(size, power), positive);
}

// Where GELU alone is subnormal, a large `up` would magnify its rounding error.
template <OfFloats V> HWY_INLINE V Apply(On<Fn::GeGluErf>, V gate, V up)
{
    const V gelu = Apply(On<Fn::Gelu>(), gate);
    const auto isNormal = hn::Gt(hn::Abs(gelu), Like(gate, 0x1p-120));
    const auto holds = hn::Or(hn::Or(isNormal, hn::Eq(gate, Like(gate, 0))), hn::Le(hn::Abs(up), Like(gate, 0.5)));
    return Patched<Fn::GeGluErf>(hn::Mul(gelu, up), holds, gate, up);
}

template <OfFloats V> HWY_INLINE V Apply(On<Fn::ClampedSwiGlu> function, V gate, V up)
{
    constexpr double kReach = 400; // from here on, the sigmoid is 0 or 1
    const V alpha = Like(gate, function.alpha);
    gate = AtMost(gate, function.limit);
    up = hn::Add(Limit(up, -function.limit, function.limit), Like(gate, function.upOffset));
    const V product = hn::Mul(gate, up);
    const V size = hn::Abs(gate);
    const V slope = Like(gate, std::fabs(function.alpha) * -0.5);
    const V half = hn::Mul(size, slope);
    const V lost = hn::IfThenElseZero(hn::Gt(half, Like(gate, -kReach)), Detail::LostOfProduct(size, slope));
    return Patched<Fn::TimesSigmoidInFloat64>(Detail::TimesSigmoid(product, hn::Mul(alpha, gate), half, lost),
                                              hn::Le(hn::Abs(product), Like(gate, Detail::kLargestShared)), gate, up,
                                              alpha);
}

template <class Share, OfFloats V> HWY_INLINE V Apply(On<Fn::Gated<Share>>, V gate, V up)
{
    const V product = hn::Mul(gate, up);
    return Patched<Fn::Gated<Share>>(Detail::TimesShare(Share(), product, gate),
                                     hn::Le(hn::Abs(product), Like(gate, Detail::kLargestShared)), gate, up);
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
