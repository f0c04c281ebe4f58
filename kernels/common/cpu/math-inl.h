// Elementary functions of float and double vectors that hold over the whole range, which Highway's own do not.
// The polynomials interpolate their functions at Chebyshev nodes. A lane's result never depends on its neighbours.

#if defined(MKI_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_MATH_INL_H
#undef MKI_MATH_INL_H
#else
#define MKI_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>
#include <numbers>

#include "kernels/common/cpu/lanes-inl.h"
#include "kernels/common/pointwise/functions.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

template <class V>
concept OfFloats = std::same_as<hn::TFromV<V>, float>;

/// `value` in every lane of a vector like the first argument.
template <class V> HWY_INLINE V Like(V, double value)
{
    return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

/// The scalar `F::Apply` on each lane.
template <class F, class V, class... More> HWY_NOINLINE V ByLane(V first, More... more)
{
    const hn::DFromV<V> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    HWY_ALIGN hn::TFromV<V> lanes[1 + sizeof...(More)][kLanes];
    hn::Store(first, d, lanes[0]);
    return [&]<size_t... I>(std::index_sequence<I...>) HWY_ATTR {
        (hn::Store(more, d, lanes[I + 1]), ...);
        for (int64_t lane = 0; lane < kLanes; ++lane) {
            lanes[0][lane] = F::Apply(lanes[0][lane], lanes[I + 1][lane]...);
        }
        return hn::Load(d, lanes[0]);
    }(std::index_sequence_for<More...>());
}

/// `fast` where it `holds`, and the scalar function in the other lanes, which are rare.
template <class F, class V, class... Inputs>
HWY_INLINE V Patched(V fast, hn::Mask<hn::DFromV<V>> holds, Inputs... inputs)
{
    if (hn::AllTrue(hn::DFromV<V>(), holds)) [[likely]] {
        return fast;
    }
    return hn::IfThenElse(holds, fast, ByLane<F>(inputs...));
}

/// With the coefficients in ascending order.
template <class V, class... Higher> HWY_INLINE V Polynomial(V x, double lowest, Higher... higher)
{
    if constexpr (sizeof...(Higher) == 0) {
        return Like(x, lowest);
    } else {
        return hn::MulAdd(Polynomial(x, higher...), x, Like(x, lowest));
    }
}

/// Limits `x` to `low`..`high`, and passes NaN on.
template <class V> HWY_INLINE V Limit(V x, double low, double high)
{
#if HWY_ARCH_X86 // its maximum and minimum give their second operand if either is NaN
    return hn::Min(Like(x, high), hn::Max(Like(x, low), x));
#else
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Clamp(x, Like(x, low), Like(x, high)));
#endif
}

namespace Detail {

// ln 2 in two parts. The first is short enough for its product with an exponent to be exact.
inline constexpr double kLn2Head = 0.693359375;
inline constexpr double kLn2Tail = -2.1219444005469058277e-4;

} // namespace Detail

/// exp(x + tail) = 2^n · exp(r), with r = x + tail − n·ln 2 no larger than ln 2 / 2. The optional `tail` is what was
/// lost when x was rounded. x is NaN or within the limits of `ExpWithTail`.
template <class V, class... Tail> HWY_INLINE V ExpInRange(V x, Tail... tail)
{
    using Limits = std::numeric_limits<hn::TFromV<V>>;
    constexpr int kFractionBits = Limits::digits - 1;
    constexpr double kRounder = 1.5 * (int64_t{1} << kFractionBits); // adding it leaves no bits for a fraction
    const V rounded = hn::MulAdd(x, Like(x, std::numbers::log2e), Like(x, kRounder));
    const V n = hn::Sub(rounded, Like(x, kRounder));
    V r = hn::NegMulAdd(n, Like(x, Detail::kLn2Tail), hn::NegMulAdd(n, Like(x, Detail::kLn2Head), x));
    ((r = hn::Add(r, tail)), ...);
    V mantissa;
    if constexpr (OfFloats<V>) {
        mantissa = Polynomial(r, 1, 1, 0.5, 0.166665763, 0.0416664667, 0.00836317986, 0.00139336521);
    } else {
        mantissa =
            Polynomial(r, 1, 1, 0.50000000000000011, 0.16666666666666669, 0.041666666666624136, 0.0083333333333300633,
                       0.001388888891720967, 0.00019841269863050544, 2.4801521302241061e-05, 2.7557268464781369e-06,
                       2.762008545502808e-07, 2.5100383216785158e-08);
    }
#if HWY_TARGET <= HWY_AVX3
    return hn::MulByFloorPow2(mantissa, n);
#else
    // In two steps, since 2^n itself need not be a normal number.
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    const V unbiased = Like(x, kRounder - 2 * (Limits::max_exponent - 1));
    const auto biased = hn::Sub(hn::BitCast(du, rounded), hn::BitCast(du, unbiased));
    const auto half = hn::ShiftRight<1>(biased);
    return hn::Mul(hn::Mul(mantissa, hn::BitCast(d, hn::ShiftLeft<kFractionBits>(half))),
                   hn::BitCast(d, hn::ShiftLeft<kFractionBits>(hn::Sub(biased, half))));
#endif
}

template <class V, class... Tail> HWY_INLINE V ExpWithTail(V x, Tail... tail)
{
    return ExpInRange(OfFloats<V> ? Limit(x, -104, 89) : Limit(x, -746, 710), tail...);
}

template <class V> HWY_INLINE V Exp(V x) { return ExpWithTail(x); }

/// exp(x + tail) for x ≤ 0, and 0 below `least` without the underflow that some processors take very long over.
template <OfFloats V, class... Tail> HWY_INLINE V ExpOrZero(V x, double least = -104, Tail... tail)
{
    const auto isTiny = hn::Lt(x, Like(x, least));
    return hn::IfThenZeroElse(isTiny, ExpInRange(hn::IfThenZeroElse(isTiny, x), tail...));
}

namespace Detail {

template <class V> HWY_INLINE V AnyLog(V x)
{
    const hn::DFromV<V> d;
    const V special = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d),
                                     hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)), x));
    return hn::IfThenElse(hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, hn::Inf(d))), hn::Log(d, x), special);
}

template <OfFloats V> HWY_INLINE auto IsPositiveAndNormal(V x)
{
    return hn::And(hn::Ge(x, Like(x, 0x1p-126)), hn::Lt(x, hn::Inf(hn::DFromV<V>())));
}

// Writes such a float as 2^exponent · (1 + f), with 1 + f between √½ and √2, and returns f.
template <OfFloats V> HWY_INLINE V SplitForLog(V x, V &exponent)
{
    const hn::DFromV<V> d;
    const hn::RebindToSigned<decltype(d)> di;
    const auto n = hn::ShiftRight<23>(hn::Sub(hn::BitCast(di, x), hn::BitCast(di, Like(x, std::numbers::sqrt2 / 2))));
    exponent = hn::ConvertTo(d, n);
    return hn::Sub(hn::BitCast(d, hn::Sub(hn::BitCast(di, x), hn::ShiftLeft<23>(n))), Like(x, 1));
}

} // namespace Detail

template <class V> HWY_INLINE V Log(V x) { return Detail::AnyLog(x); }

template <OfFloats V> HWY_INLINE V Log(V x)
{
    V exponent;
    const V f = Detail::SplitForLog(x, exponent);
    const V fit = Polynomial(f, 1, -0.499999971, 0.333336709, -0.250011456, 0.199720288, -0.165885529, 0.148351665,
                             -0.141591698, 0.0878521678);
    const V fast = hn::MulAdd(f, fit, hn::Mul(exponent, Like(x, std::numbers::ln2)));
    const auto holds = Detail::IsPositiveAndNormal(x);
    return hn::AllTrue(hn::DFromV<V>(), holds) ? fast : hn::IfThenElse(holds, fast, Detail::AnyLog(x));
}

/// Highway reduces arguments up to 39000, and its error near a zero of the function grows with the argument.
template <class F, class V> HWY_INLINE V PatchedWave(V x, V fast)
{
    const V size = hn::Abs(x);
    const auto isClearOfZero = hn::Ge(hn::Abs(fast), hn::Mul(size, Like(x, 0x1p-25)));
    return Patched<F>(fast, hn::And(hn::Le(size, Like(x, 39000)), isClearOfZero), x);
}

template <class V> HWY_INLINE V Sin(V x) { return PatchedWave<Fn::Sin>(x, hn::Sin(hn::DFromV<V>(), x)); }
template <class V> HWY_INLINE V Cos(V x) { return PatchedWave<Fn::Cos>(x, hn::Cos(hn::DFromV<V>(), x)); }

template <OfFloats V> HWY_INLINE V Tanh(V x)
{
    // 1 − 2 / (exp(2x) + 1) cancels near 0, where the series takes over.
    const V size = hn::Abs(x);
    const V large = hn::Sub(Like(x, 1), hn::Div(Like(x, 2), hn::Add(Exp(hn::Add(size, size)), Like(x, 1))));
    const V series = Polynomial(hn::Mul(x, x), 1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835, -1382.0 / 155925);
    return hn::IfThenElse(hn::Lt(size, Like(x, 0.35)), hn::Mul(x, series), hn::CopySignToAbs(large, x));
}

template <class V> HWY_INLINE V Tanh(V x) { return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(hn::DFromV<V>(), x)); }

/// erfc(x) · exp(x²) for x ≥ 0, which does not underflow.
template <OfFloats V> HWY_INLINE V ScaledErfc(V x)
{
    const V t = hn::Div(Like(x, 2), hn::Add(x, Like(x, 2)));
    const V fit = Polynomial(t, 0.28208679, 0.282362938, 0.243240625, 0.201945096, -0.0243820865, 0.274094313,
                             -0.483111411, 0.282312334, -0.0585486367);
    return hn::Mul(t, fit);
}

/// 1 − erf(x) for x ≥ 0, which keeps its digits where erf has rounded to 1.
template <OfFloats V> HWY_INLINE V Erfc(V x) { return hn::Mul(ScaledErfc(x), Exp(hn::Neg(hn::Mul(x, x)))); }

template <OfFloats V> HWY_INLINE V Erf(V x)
{
    const V size = hn::Abs(x);
    const V fit = Polynomial(hn::Mul(x, x), 1.12837911, -0.376126081, 0.112828344, -0.0267579444, 0.00471950555);
    // The limit keeps erfc from underflowing, which is slow on some processors.
    const V large = hn::CopySignToAbs(hn::Sub(Like(x, 1), Erfc(Limit(size, 0, 5))), x);
    return hn::IfThenElse(hn::Le(size, Like(x, 0.5)), hn::Mul(x, fit), large);
}

template <class V> HWY_INLINE V Erf(V x)
{
    const V size = hn::Abs(x);
    const V small = Polynomial(hn::Mul(x, x), 1.1283791670955126, -0.37612638903183476, 0.11283791670925353,
                               -0.026866170632887928, 0.0052239773730214552, -0.00085482977536737944,
                               0.00012053335124299687, -1.4845849258391019e-05, 1.4725865467397537e-06);
    const V limited = Limit(size, 0, 6);
    const V t = hn::Div(Like(x, 2), hn::Add(limited, Like(x, 2)));
    const V fit = Polynomial(hn::Sub(t, Like(x, 0.5)), 0.5107913526210115, 0.6871606844138104, 0.55894418511214283,
                             0.14576892602789401, -0.17208529512713069, -0.1036669612023479, 0.098899587434218852,
                             0.053586961952037965, -0.084873521308787725, -0.0087998864778736623, 0.073973942436134116,
                             -0.03494405772645507, -0.044566573432423665, 0.065635792593099068, -0.0070566372819688451,
                             -0.056849958311896119, 0.046088574180060966);
    const V large = hn::NegMulAdd(hn::Mul(t, fit), Exp(hn::Neg(hn::Mul(limited, limited))), Like(x, 1));
    return hn::IfThenElse(hn::Le(size, Like(x, 0.5)), hn::Mul(x, small), hn::CopySignToAbs(large, x));
}

namespace Detail {

// x^y for a positive, normal x. y · log x is formed in double, because exp multiplies its error by up to 100.
template <OfFloats V> HWY_INLINE V PositivePow(V x, V y)
{
    const hn::DFromV<V> d;
    const hn::Half<decltype(d)> half;
    const hn::Repartition<double, decltype(d)> wide;
    V exponent;
    const V fraction = SplitForLog(x, exponent);
    hn::Vec<decltype(half)> heads[2];
    hn::Vec<decltype(half)> tails[2];
    const auto multiply = [&](size_t side, auto widen) HWY_ATTR {
        const auto f = widen(fraction);
        const auto fit =
            Polynomial(f, 1, -0.499999999431, 0.3333332278524, -0.2500001108532, 0.2000144769446, -0.1666752880778,
                       0.1423228522772, -0.1242095011883, 0.1181256867861, -0.1155657751477, 0.06767020274248);
        const auto log = hn::MulAdd(f, fit, hn::Mul(widen(exponent), Like(f, std::numbers::ln2)));
        const auto product = Limit(hn::Mul(log, widen(y)), -200, 200);
        heads[side] = hn::DemoteTo(half, product);
        tails[side] = hn::DemoteTo(half, hn::Sub(product, hn::PromoteTo(wide, heads[side])));
    };
    multiply(0, [wide](V v) HWY_ATTR { return hn::PromoteLowerTo(wide, v); });
    multiply(1, [wide](V v) HWY_ATTR { return hn::PromoteUpperTo(wide, v); });
    return ExpWithTail(hn::Combine(d, heads[1], heads[0]), hn::Combine(d, tails[1], tails[0]));
}

} // namespace Detail

template <OfFloats V> HWY_INLINE V Pow(V x, V y)
{
    const hn::DFromV<V> d;
    const auto isSquare = hn::Eq(y, Like(y, 2));
    if (hn::AllTrue(d, isSquare)) {
        return hn::Mul(x, x);
    }
    const auto vanishes = hn::And(hn::Eq(x, hn::Zero(d)), hn::Gt(y, hn::Zero(d)));
    const V size = hn::IfThenZeroElse(vanishes, Detail::PositivePow(hn::Abs(x), y));
    const V half = hn::Mul(y, Like(y, 0.5));
    const V whole = hn::IfThenElse(hn::Eq(hn::Floor(half), half), size, hn::CopySignToAbs(size, x));
    const V fraction = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), size);
    const V fast = hn::IfThenElse(hn::Eq(hn::Floor(y), y), whole, fraction);
    const auto holds = hn::And(hn::Or(vanishes, Detail::IsPositiveAndNormal(hn::Abs(x))), hn::IsFinite(y));
    return hn::IfThenElse(isSquare, hn::Mul(x, x), Patched<Fn::Pow>(fast, holds, x, y));
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
