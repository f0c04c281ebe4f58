// Elementary functions of float and double vectors that hold over the whole range, which Highway's own do not.
// The polynomials are minimax or Chebyshev fits. A lane's result never depends on its neighbours.

#if defined(MKI_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_MATH_INL_H
#undef MKI_MATH_INL_H
#else
#define MKI_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <limits>
#include <numbers>

#include "kernels/common/cpu/lanes-inl.h"
#include "kernels/common/functions.h"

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

/// Returns `fast` in the lanes where `holds` is set, and falls back to the scalar function in the others, which are
/// rare.
template <class F, class V, class... Inputs>
HWY_INLINE V Patched(V fast, hn::Mask<hn::DFromV<V>> holds, Inputs... inputs)
{
    if (hn::AllTrue(hn::DFromV<V>(), holds)) [[likely]] {
        return fast;
    }
    return hn::IfThenElse(holds, fast, ByLane<F>(inputs...));
}

namespace Detail {

template <class V, class... Higher> HWY_INLINE V Horner(V x, double lowest, Higher... higher)
{
    if constexpr (sizeof...(Higher) == 0) {
        return Like(x, lowest);
    } else {
        return hn::MulAdd(Horner(x, higher...), x, Like(x, lowest));
    }
}

template <class V, class... Higher> HWY_INLINE V HornerInPairs(V x, V square, double even, double odd, Higher... higher)
{
    if constexpr (sizeof...(Higher) < 2) {
        return Horner(x, even, odd, higher...);
    } else {
        return hn::MulAdd(HornerInPairs(x, square, higher...), square, Horner(x, even, odd));
    }
}

} // namespace Detail

/// Evaluates a polynomial whose coefficients are in ascending order. A long one takes two terms at a time, which halves
/// the chain of dependent multiply-adds.
template <class V, class... Coefficients> HWY_INLINE V Polynomial(V x, Coefficients... coefficients)
{
    if constexpr (sizeof...(Coefficients) < 8) {
        return Detail::Horner(x, coefficients...);
    } else {
        return Detail::HornerInPairs(x, hn::Mul(x, x), coefficients...);
    }
}

// These pass NaN on. The maximum and minimum of x86 give their second operand if either is NaN.
template <class V> HWY_INLINE V AtLeast(V x, double low)
{
    return HWY_ARCH_X86 ? hn::Max(Like(x, low), x) : hn::IfThenElse(hn::Lt(x, Like(x, low)), Like(x, low), x);
}
template <class V> HWY_INLINE V AtMost(V x, double high)
{
    return HWY_ARCH_X86 ? hn::Min(Like(x, high), x) : hn::IfThenElse(hn::Gt(x, Like(x, high)), Like(x, high), x);
}
template <class V> HWY_INLINE V Limit(V x, double low, double high) { return AtMost(AtLeast(x, low), high); }

namespace Detail {

template <class V> inline constexpr int kFractionBits = std::numeric_limits<hn::TFromV<V>>::digits - 1;
template <class V> inline constexpr int kExponentBias = std::numeric_limits<hn::TFromV<V>>::max_exponent - 1;

// ln 2 in two parts. The first is short enough for its product with an exponent to be exact.
inline constexpr double kLn2Head = 0.693359375;
inline constexpr double kLn2Tail = -2.1219444005469058277e-4;

// x + tail = n · ln 2 + r, with r no larger than ln 2 / 2.
template <class V, int Shift> struct Reduced {
    // Adding this constant rounds to an integer, and leaves the biased exponent of 2^(n + Shift) in the low bits.
    static constexpr double kRounder = 1.5 * (int64_t{1} << kFractionBits<V>)+kExponentBias<V> + Shift;

    V rounded;
    V n;
    V r;

    template <class... Tail>
    HWY_INLINE explicit Reduced(V x, Tail... tail)
        : rounded(hn::MulAdd(x, Like(x, std::numbers::log2e), Like(x, kRounder))),
          n(hn::Sub(rounded, Like(x, kRounder))),
          r(hn::NegMulAdd(n, Like(x, kLn2Tail), hn::NegMulAdd(n, Like(x, kLn2Head), x)))
    {
        ((r = hn::Add(r, tail)), ...);
    }

    // 2^(n + Shift) where that is a normal number, and 0 one step below.
    HWY_INLINE V Power() const
    {
        const hn::DFromV<V> d;
        return hn::BitCast(d,
                           hn::ShiftLeft<kFractionBits<V>>(hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), rounded)));
    }
};

// Evaluates the polynomial whose coefficients are `lowest`, then `scale` times those of exp's series from the linear
// term on.
template <class V, class... Lowest> HWY_INLINE V ExpSeries(V r, double scale, Lowest... lowest)
{
    const auto sum = [=](auto... terms) HWY_ATTR { return Polynomial(r, lowest..., scale * terms...); };
    if constexpr (OfFloats<V>) {
        return sum(1, 0.5, 0.166665763, 0.0416664667, 0.00836317986, 0.00139336521);
    } else {
        return sum(1, 0.50000000000000011, 0.16666666666666669, 0.041666666666624136, 0.0083333333333300633,
                   0.001388888891720967, 0.00019841269863050544, 2.4801521302241061e-05, 2.7557268464781369e-06,
                   2.762008545502808e-07, 2.5100383216785158e-08);
    }
}

} // namespace Detail

/// exp(x + tail), where the optional `tail` is what was lost when x was rounded. x is NaN or within the limits of
/// `ExpWithTail`.
template <class V, class... Tail> HWY_INLINE V ExpInRange(V x, Tail... tail)
{
    const Detail::Reduced<V, Detail::kExponentBias<V>> parts(x, tail...);
    const V mantissa = Detail::ExpSeries(parts.r, 1, 1);
#if HWY_TARGET <= HWY_AVX3
    return hn::MulByFloorPow2(mantissa, parts.n);
#else
    // The scaling takes two steps, since 2^n itself need not be a normal number. Bits above the exponents are shifted
    // out.
    const hn::DFromV<V> d;
    const auto both = hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), parts.rounded);
    const auto half = hn::ShiftRight<1>(both);
    return hn::Mul(hn::Mul(mantissa, hn::BitCast(d, hn::ShiftLeft<Detail::kFractionBits<V>>(half))),
                   hn::BitCast(d, hn::ShiftLeft<Detail::kFractionBits<V>>(hn::Sub(both, half))));
#endif
}

template <class V, class... Tail> HWY_INLINE V ExpWithTail(V x, Tail... tail)
{
    return ExpInRange(OfFloats<V> ? Limit(x, -104, 89) : Limit(x, -746, 710), tail...);
}

template <class V> HWY_INLINE V Exp(V x) { return ExpWithTail(x); }

/// exp(x + tail) for x ≤ 0 as two factors. The second is a normal power of two, or 0 from about 2^−(127 + `Shift`)
/// down, because products that underflow are very slow on some processors.
template <int Shift, OfFloats V, class... Tail> HWY_INLINE std::array<V, 2> FactorsOfExp(V x, Tail... tail)
{
    constexpr double kScale = 1.0 / (int64_t{1} << Shift);
    const Detail::Reduced<V, Shift> parts(AtLeast(x, -(Detail::kExponentBias<V> + Shift) * std::numbers::ln2), tail...);
    return {Detail::ExpSeries(parts.r, kScale, kScale), parts.Power()};
}

/// The shift of `FactorsOfExp` that reaches past the least subnormal float.
inline constexpr int kPastSubnormals = 25;

/// exp(x) for x ≤ 0.
template <OfFloats V> HWY_INLINE V ExpOrZero(V x)
{
    const auto [mantissa, power] = FactorsOfExp<kPastSubnormals>(x);
    return hn::Mul(mantissa, power);
}

/// The same, but 0 below `minimum`, which is −87 or more.
template <OfFloats V> HWY_INLINE V ExpOrZero(V x, double minimum)
{
    const Detail::Reduced<V, 0> parts(x);
    return hn::IfThenZeroElse(hn::Lt(x, Like(x, minimum)), hn::Mul(Detail::ExpSeries(parts.r, 1, 1), parts.Power()));
}

/// exp(x) − 1 for x from −80 to 0, which keeps its digits near 0.
template <class V> HWY_INLINE V ExpMinus1(V x)
{
    const Detail::Reduced<V, 0> parts(x);
    const V power = parts.Power();
    return hn::MulAdd(Detail::ExpSeries(parts.r, 1), hn::Mul(parts.r, power), hn::Sub(power, Like(x, 1)));
}

namespace Detail {

template <class V> HWY_INLINE V AnyLog(V x)
{
    const hn::DFromV<V> d;
    const V special = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d),
                                     hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)), x));
    return hn::IfThenElse(hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, hn::Inf(d))), hn::Log(d, x), special);
}

template <class V> HWY_INLINE auto IsPositiveAndNormal(V x)
{
    return hn::And(hn::Ge(x, Like(x, std::numeric_limits<hn::TFromV<V>>::min())), hn::Lt(x, hn::Inf(hn::DFromV<V>())));
}

// Writes such a number as 2^exponent · (1 + f), with 1 + f between √½ and √2, and returns f.
template <class V> HWY_INLINE V SplitForLog(V x, V &exponent)
{
    const hn::DFromV<V> d;
    const hn::RebindToSigned<decltype(d)> di;
    const auto bits = hn::BitCast(di, x);
    const auto n = hn::ShiftRight<kFractionBits<V>>(hn::Sub(bits, hn::BitCast(di, Like(x, std::numbers::sqrt2 / 2))));
    exponent = hn::ConvertTo(d, n);
    return hn::Sub(hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<kFractionBits<V>>(n))), Like(x, 1));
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

template <class V> HWY_INLINE V Tanh(V x)
{
    const V drop = ExpMinus1(AtLeast(hn::Mul(hn::Abs(x), Like(x, -2)), -40));
    return hn::CopySign(hn::Div(drop, hn::Add(drop, Like(x, 2))), x);
}

template <OfFloats V> HWY_INLINE V Erf(V x)
{
    // The fit is to log(1 − erf x) / x, as far as erf x has not rounded to 1.
    const V size = AtMost(hn::Abs(x), 4);
    const V fit = Polynomial(size, -1.12837923, -0.636616468, -0.102814414, 0.0193217155, -0.000205715754,
                             -0.0012517469, 0.000381000747, -4.0707946e-05);
    return hn::CopySign(ExpMinus1(hn::Mul(size, fit)), x);
}

template <class V> HWY_INLINE V Erf(V x)
{
    const V size = hn::Abs(x);
    const V small = Polynomial(hn::Mul(x, x), 1.1283791670955126, -0.37612638903183476, 0.11283791670925353,
                               -0.026866170632887928, 0.0052239773730214552, -0.00085482977536737944,
                               0.00012053335124299687, -1.4845849258391019e-05, 1.4725865467397537e-06);
    const V limited = AtMost(size, 6);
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

// Returns the rounding error of a + b (Fast2Sum). a must be 0 or the larger.
template <class V> HWY_INLINE V LostOfSum(V a, V b) { return hn::Add(hn::Sub(a, hn::Add(a, b)), b); }

// In double, exp magnifies the error by up to 745, so log x is kept as a head and a tail. It is 2 atanh s, with s = f /
// (2 + f).
template <class V> HWY_INLINE V PositivePow(V x, V y)
{
    V exponent;
    const V f = SplitForLog(x, exponent);
    const V divisor = hn::Add(f, Like(x, 2));
    const V inverse = hn::Div(Like(x, 1), divisor);
    const V s = hn::Mul(f, inverse);
    const V sTail = hn::Mul(hn::NegMulAdd(s, LostOfSum(Like(x, 2), f), hn::NegMulAdd(s, divisor, f)), inverse);
    const V square = hn::Mul(s, s);
    const V fit = Polynomial(square, 0.40000000000000024, 0.28571428571338325, 0.22222222271185313, 0.1818180823400314,
                             0.15385575782820185, 0.132859246572383, 0.12914022716989115);
    const V higher = hn::MulAdd(hn::Mul(s, square), hn::MulAdd(square, fit, Like(x, 2.0 / 3)),
                                hn::Mul(sTail, Polynomial(square, 2, 2, 2)));

    // With a head this long, the rounding of the tail is too small to matter.
    const V whole = hn::Mul(exponent, Like(x, 0x1.62e42feep-1));
    const V rest = hn::MulAdd(exponent, Like(x, 1.9082149292705877e-10), higher);
    const V head = hn::Add(whole, hn::Add(s, s));
    const V log = hn::Add(head, rest);
    const V logTail = hn::Add(LostOfSum(whole, hn::Add(s, s)), LostOfSum(head, rest));

    // The limits change nothing that does not overflow or vanish.
    const V factor = Limit(y, -0x1p70, 0x1p70);
    const V product = hn::Mul(factor, log);
    return ExpWithTail(product, Limit(hn::MulAdd(factor, logTail, hn::MulSub(factor, log, product)), -0x1p-9, 0x1p-9));
}

} // namespace Detail

/// Doubles need a multiply-add that rounds once.
template <class V>
concept HasPow = OfFloats<V> || (std::same_as<hn::TFromV<V>, double> && HWY_NATIVE_FMA != 0);

template <HasPow V> HWY_INLINE V Pow(V x, V y)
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
    const auto isOne = hn::Eq(y, hn::Zero(d)); // as in the spare lanes at the end of a row
    const V general = Patched<Fn::Pow>(hn::IfThenElse(isOne, Like(x, 1), fast), hn::Or(holds, isOne), x, y);
    return hn::IfThenElse(isSquare, hn::Mul(x, x), general);
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
