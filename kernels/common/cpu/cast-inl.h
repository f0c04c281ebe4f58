// The vector form of `Fn::Cast`.

#if defined(MKI_CAST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_CAST_INL_H
#undef MKI_CAST_INL_H
#else
#define MKI_CAST_INL_H
#endif

#include <limits>

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace Detail {

// Changes the width of lanes. Integers wrap, and floats round to nearest.
template <class To, class V> HWY_INLINE auto Resize(V v)
{
    using From = hn::TFromV<V>;
    const hn::DFromV<V> from;
    const hn::Rebind<To, decltype(from)> to;
    if constexpr (sizeof(To) == sizeof(From)) {
        return hn::BitCast(to, v);
    } else if constexpr (sizeof(To) > sizeof(From)) {
        return hn::PromoteTo(to, v);
    } else if constexpr (std::floating_point<To>) {
        return hn::DemoteTo(to, v);
    } else {
        const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(from)>(), v);
        return hn::BitCast(to, hn::TruncateTo(hn::RebindToUnsigned<decltype(to)>(), bits));
    }
}

// Rounds doubles to odd at 13 bits, so that a later rounding to a 16-bit float is not a double rounding. A float holds
// every such number, except where both 16-bit floats give 0 or infinity.
template <class V> HWY_INLINE auto ToOddFloat(V v)
{
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto bits = hn::BitCast(du, v);
    const auto dropped = hn::Set(du, (uint64_t{1} << 40) - 1);
    const auto odd = hn::AndNot(dropped, hn::Or(bits, hn::Add(hn::And(bits, dropped), dropped)));
    return hn::DemoteTo(hn::Rebind<float, decltype(d)>(), hn::BitCast(d, odd));
}

// Rounds the integers that `Float` cannot hold to odd ones that it can, as `Mki::Detail::ToOddDouble` does.
template <class Float, class V> HWY_INLINE auto ToOdd(V v)
{
    using T = hn::TFromV<V>;
    constexpr int kDigits = std::numeric_limits<Float>::digits;
    constexpr T kLastKept = T{1} << (8 * sizeof(T) - kDigits);
    const hn::DFromV<V> d;
    const V dropped = hn::Set(d, kLastKept - 1);
    const V exact = hn::Set(d, T{1} << kDigits);
    const auto isLarge = hn::Or(hn::Gt(v, exact), hn::Lt(v, hn::Neg(exact)));
    const auto isInexact = hn::And(isLarge, hn::Ne(hn::And(v, dropped), hn::Zero(d)));
    const V odd = hn::IfThenElse(isInexact, hn::Or(hn::AndNot(dropped, v), hn::Set(d, kLastKept)), v);
    return hn::ConvertTo(hn::Rebind<Float, decltype(d)>(), odd);
}

template <class To, class V> HWY_INLINE auto FloatToInteger(V v)
{
    const hn::DFromV<V> from;
    const hn::Rebind<To, decltype(from)> to;
    if constexpr (sizeof(To) > sizeof(hn::TFromV<V>)) {
        return FloatToInteger<To>(Resize<double>(v));
    } else {
        // Both conversions saturate.
        const auto whole = hn::ConvertTo(hn::RebindToSigned<decltype(from)>(), hn::IfThenZeroElse(hn::IsNaN(v), v));
        if constexpr (sizeof(To) == sizeof(hn::TFromV<V>)) {
            return whole;
        } else {
            return hn::DemoteTo(to, whole);
        }
    }
}

template <class To, class V> HWY_INLINE auto IntegerToFloat(V v)
{
    using From = hn::TFromV<V>;
    const LanesOf<To, hn::DFromV<V>> to;
    if constexpr (std::same_as<To, double>) {
        return hn::ConvertTo(to, Resize<int64_t>(v));
    } else if constexpr (std::same_as<From, int64_t> && std::same_as<To, float>) {
        return hn::DemoteTo(to, ToOdd<double>(v));
    } else if constexpr (std::same_as<From, int64_t>) {
        return ToOddFloat(ToOdd<double>(v));
    } else if constexpr (std::same_as<From, int32_t> && std::same_as<To, Mki::bf16_t>) {
        return ToOdd<float>(v); // a float16 overflows long before this matters
    } else {
        return hn::ConvertTo(to, Resize<int32_t>(v));
    }
}

} // namespace Detail

/// Casts `v` to the lanes that `To` is computed in. Storing them completes the cast.
template <class To, class V> HWY_INLINE hn::Vec<LanesOf<To, hn::DFromV<V>>> CastLanes(V v)
{
    using From = hn::TFromV<V>;
    if constexpr (std::same_as<To, bool>) {
        const hn::DFromV<V> d;
        return BoolsOf(d, hn::Not(hn::Eq(v, hn::Zero(d))));
    } else if constexpr (std::integral<To> && std::floating_point<From>) {
        return Detail::FloatToInteger<To>(v);
    } else if constexpr (Mki::IsFloat<To> && std::integral<From>) {
        return Detail::IntegerToFloat<To>(v);
    } else if constexpr (Mki::Is16BitFloat<To> && std::same_as<From, double>) {
        return Detail::ToOddFloat(v);
    } else {
        return Detail::Resize<ComputeOf<To>>(v);
    }
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
