// Elementary functions of float and double vectors that hold over the whole range, which Highway's own do not.
// A lane's result never depends on its neighbours.

#if defined(MKI_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_MATH_INL_H
#undef MKI_MATH_INL_H
#else
#define MKI_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>

#include "kernels/common/cpu/lanes-inl.h"
#include "kernels/common/pointwise/functions.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

template <class V>
concept FloatLanes = std::same_as<hn::TFromV<V>, float>;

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

/// exp(x) = 2^n · exp(r), with r = x − n·ln 2 no larger than ln 2 / 2.
template <FloatLanes V> HWY_INLINE V Exp(V x)
{
    constexpr double kRounder = 0x1.8p23; // adding it leaves no bits for a fraction
    x = Limit(x, -104, 89);
    const V rounded = hn::MulAdd(x, Like(x, 1.44269504088896), Like(x, kRounder));
    const V n = hn::Sub(rounded, Like(x, kRounder));
    // The first part of ln 2 is short enough for its product to be exact.
    const V r = hn::MulAdd(n, Like(x, 2.12194440e-4), hn::MulAdd(n, Like(x, -0.693359375), x));
    const V mantissa = Polynomial(r, 1, 1, 0.5, 0.166665763, 0.0416664667, 0.00836317986, 0.00139336521);
#if HWY_TARGET <= HWY_AVX3
    return hn::MulByFloorPow2(mantissa, n);
#else
    // In two steps, since 2^n itself need not be a normal float.
    const hn::DFromV<V> d;
    const hn::RebindToSigned<decltype(d)> di;
    const auto biased = hn::Sub(hn::BitCast(di, rounded), hn::BitCast(di, Like(x, kRounder - 2 * 127)));
    const auto half = hn::ShiftRight<1>(biased);
    return hn::Mul(hn::Mul(mantissa, hn::BitCast(d, hn::ShiftLeft<23>(half))),
                   hn::BitCast(d, hn::ShiftLeft<23>(hn::Sub(biased, half))));
#endif
}

template <class V> HWY_INLINE V Exp(V x)
{
    const auto isTiny = hn::Lt(x, Like(x, -746));
    const V fast = hn::IfThenZeroElse(isTiny, hn::Exp(hn::DFromV<V>(), x));
    return Patched<Fn::Exp>(fast, hn::Or(isTiny, hn::Le(hn::Abs(x), Like(x, 700))), x);
}

template <class V> HWY_INLINE V Log(V x)
{
    const hn::DFromV<V> d;
    const V special = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d),
                                     hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)), x));
    return hn::IfThenElse(hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, hn::Inf(d))), hn::Log(d, x), special);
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

template <FloatLanes V> HWY_INLINE V Tanh(V x)
{
    // 1 − 2 / (exp(2x) + 1) cancels near 0, where the series takes over.
    const V size = hn::Abs(x);
    const V large = hn::Sub(Like(x, 1), hn::Div(Like(x, 2), hn::Add(Exp(hn::Add(size, size)), Like(x, 1))));
    const V series = Polynomial(hn::Mul(x, x), 1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835, -1382.0 / 155925);
    return hn::IfThenElse(hn::Lt(size, Like(x, 0.35)), hn::Mul(x, series), hn::CopySignToAbs(large, x));
}

template <class V> HWY_INLINE V Tanh(V x) { return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(hn::DFromV<V>(), x)); }

/// 1 − erf(x) for x ≥ 0, which keeps its digits where erf has rounded to 1.
template <FloatLanes V> HWY_INLINE V Erfc(V x)
{
    const V t = hn::Div(Like(x, 2), hn::Add(x, Like(x, 2)));
    const V fit = Polynomial(t, 0.28208679, 0.282362938, 0.243240625, 0.201945096, -0.0243820865, 0.274094313,
                             -0.483111411, 0.282312334, -0.0585486367);
    return hn::Mul(hn::Mul(t, fit), Exp(hn::Neg(hn::Mul(x, x))));
}

template <FloatLanes V> HWY_INLINE V Erf(V x)
{
    const V size = hn::Abs(x);
    const V fit = Polynomial(hn::Mul(x, x), 1.12837911, -0.376126081, 0.112828344, -0.0267579444, 0.00471950555);
    // The limit keeps erfc from underflowing, which is slow on some processors.
    const V large = hn::CopySignToAbs(hn::Sub(Like(x, 1), Erfc(Limit(size, 0, 5))), x);
    return hn::IfThenElse(hn::Le(size, Like(x, 0.5)), hn::Mul(x, fit), large);
}

/// In double, because exp multiplies the error of y · log x by up to 100.
template <FloatLanes V> HWY_INLINE V Pow(V x, V y)
{
    const hn::DFromV<V> d;
    const auto isSquare = hn::Eq(y, Like(y, 2));
    if (hn::AllTrue(d, isSquare)) {
        return hn::Mul(x, x);
    }
    const hn::Repartition<double, decltype(d)> wide;
    const auto power = [wide](auto base, auto exponent) HWY_ATTR {
        const auto logarithm = Limit(hn::Mul(exponent, Log(base)), -200, 200);
        return hn::DemoteTo(hn::Half<decltype(d)>(), hn::Exp(wide, logarithm));
    };
    const V size = hn::Combine(d, power(hn::PromoteUpperTo(wide, hn::Abs(x)), hn::PromoteUpperTo(wide, y)),
                               power(hn::PromoteLowerTo(wide, hn::Abs(x)), hn::PromoteLowerTo(wide, y)));
    const V half = hn::Mul(y, Like(y, 0.5));
    const V whole = hn::IfThenElse(hn::Eq(hn::Floor(half), half), size, hn::CopySignToAbs(size, x));
    const V fraction = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), size);
    const V fast = hn::IfThenElse(isSquare, hn::Mul(x, x), hn::IfThenElse(hn::Eq(hn::Floor(y), y), whole, fraction));
    const auto isZeroToZero = hn::And(hn::Eq(x, y), hn::Eq(x, hn::Zero(d)));
    return Patched<Fn::Pow>(fast, hn::AndNot(isZeroToZero, hn::And(hn::IsFinite(x), hn::IsFinite(y))), x, y);
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
