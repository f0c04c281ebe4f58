// Loads that widen elements to the lanes that kernels compute in, and stores that narrow them again.
// Like every -inl.h, this is compiled once for each instruction set.

#if defined(MKI_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_LANES_INL_H
#undef MKI_LANES_INL_H
#else
#define MKI_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <concepts>
#include <cstdint>

#include "kernels/common/element.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// This tag has as many lanes as `D`, of the type that `T` is computed in.
template <class T, class D> using LanesOf = hn::Rebind<ComputeOf<T>, D>;

template <class D> inline constexpr auto kLaneCount = static_cast<int64_t>(hn::MaxLanes(D()));

namespace Detail {

// The lane type that has the bits of `T` as it lies in memory.
template <class T> using StoredAs = std::conditional_t<std::same_as<T, ComputeOf<T>>, T, BitsOf<T>>;
template <class T, class D> using StoredLanes = hn::Rebind<StoredAs<T>, D>;

// Only AVX-512 has masked accesses of every width. Elsewhere a partial one is long, and is kept out of line.
#if HWY_TARGET <= HWY_AVX3
#define MKI_PARTIAL_ACCESS HWY_INLINE
#else
#define MKI_PARTIAL_ACCESS HWY_NOINLINE
#endif
template <class D> MKI_PARTIAL_ACCESS hn::Vec<D> LoadPart(D d, const hn::TFromD<D> *from, int64_t count)
{
    return hn::LoadN(d, from, count);
}
template <class D> MKI_PARTIAL_ACCESS void StorePart(hn::Vec<D> v, D d, hn::TFromD<D> *to, int64_t count)
{
    hn::StoreN(v, d, to, count);
}
#undef MKI_PARTIAL_ACCESS

template <class D> HWY_INLINE hn::Vec<D> JoinSpaced(D d, const hn::TFromD<D> *from, int64_t stride)
{
    if constexpr (kLaneCount<D> == 1) {
        return hn::LoadU(d, from);
    } else {
        const hn::Half<D> half;
        return hn::Combine(d, JoinSpaced(half, from + kLaneCount<D> / 2 * stride, stride),
                           JoinSpaced(half, from, stride));
    }
}

template <class D> HWY_NOINLINE hn::Vec<D> LoadSpaced(D d, const hn::TFromD<D> *from, int64_t count, int64_t stride)
{
    // The lanes are joined in registers, because store forwarding fails for a vector that is loaded from narrower
    // stores.
    if constexpr (kLaneCount<D> <= 8) {
        if (count == kLaneCount<D>) {
            return JoinSpaced(d, from, stride);
        }
    }
    HWY_ALIGN hn::TFromD<D> lanes[kLaneCount<D>] = {};
    for (int64_t lane = 0; lane < count; ++lane) {
        lanes[lane] = from[lane * stride];
    }
    return hn::Load(d, lanes);
}

template <class D> HWY_NOINLINE void StoreSpaced(hn::Vec<D> v, D d, hn::TFromD<D> *to, int64_t count, int64_t stride)
{
    HWY_ALIGN hn::TFromD<D> lanes[kLaneCount<D>];
    hn::Store(v, d, lanes);
    for (int64_t lane = 0; lane < count; ++lane) {
        to[lane * stride] = lanes[lane];
    }
}

template <class T, class D> HWY_INLINE hn::Vec<LanesOf<T, D>> Widen(hn::Vec<StoredLanes<T, D>> stored)
{
    const LanesOf<T, D> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    if constexpr (std::same_as<T, Mki::bf16_t>) {
        return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(du, stored)));
    } else if constexpr (std::same_as<T, Mki::fp16_t>) {
        const auto wide = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), stored));
#if HWY_TARGET <= HWY_AVX2 || HWY_TARGET_IS_NEON
        return wide;
#else // Highway's emulation reads infinities and NaN as numbers from 65536 up
        return hn::IfThenElse(hn::Ge(hn::Abs(wide), hn::Set(d, 65536)), hn::Or(wide, hn::Inf(d)), wide);
#endif
    } else if constexpr (Mki::Is8BitFloat<T>) { // through float16, as the scalar conversion
        const hn::Rebind<uint16_t, D> halves;
        const auto code = hn::PromoteTo(halves, stored);
        if constexpr (T::kHasInfinity) {
            return Widen<Mki::fp16_t, D>(hn::ShiftLeft<8>(code));
        } else {
            const auto magnitude = hn::And(code, hn::Set(halves, 0x7F));
            const auto half = hn::IfThenElse(hn::Eq(magnitude, hn::Set(halves, T::kNaN)), hn::Set(halves, 0x7E00),
                                             hn::ShiftLeft<7>(magnitude));
            return hn::Mul(Widen<Mki::fp16_t, D>(hn::Or(half, hn::ShiftLeft<8>(hn::Xor(code, magnitude)))),
                           hn::Set(d, 256));
        }
    } else if constexpr (std::same_as<T, bool>) {
        return hn::Min(stored, hn::Set(du, 1));
    } else {
        return stored;
    }
}

template <class T, class V> HWY_INLINE hn::Vec<StoredLanes<T, hn::DFromV<V>>> Narrow(V v)
{
    using D = hn::DFromV<V>;
    const StoredLanes<T, D> stored;
    if constexpr (std::same_as<T, Mki::bf16_t>) {
        // Rounded by hand, because the instruction for it flushes subnormals to zero.
        const hn::RebindToUnsigned<D> du;
        const auto bits = hn::BitCast(du, v);
        const auto half = hn::Add(hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1)), hn::Set(du, 0x7FFF));
        const auto quiet = hn::Or(bits, hn::Set(du, 0x400000));
        const auto rounded = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(v)), quiet, hn::Add(bits, half));
        return hn::TruncateTo(stored, hn::ShiftRight<16>(rounded));
    } else if constexpr (std::same_as<T, Mki::fp16_t>) {
        return hn::BitCast(stored, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v));
    } else if constexpr (Mki::Is8BitFloat<T>) { // as the scalar conversion
        const D d;
        const hn::RebindToUnsigned<D> du;
        const V size = hn::Min(hn::Abs(v), hn::Set(d, T::kCeiling));
        const auto bits = hn::BitCast(du, size);
        const auto odd = hn::And(hn::ShiftRight<T::kDroppedBits>(bits), hn::Set(du, 1));
        const auto normal =
            hn::ShiftRight<T::kDroppedBits>(hn::Add(hn::Add(bits, odd), hn::Set(du, T::kRebiasAndRound)));
        const auto subnormal = hn::BitCast(du, hn::Add(size, hn::Set(d, T::kSubnormalRounder)));
        const auto code =
            hn::IfThenElse(hn::RebindMask(du, hn::Lt(size, hn::Set(d, T::kLeastNormal))), subnormal, normal);
        const auto sign = hn::ShiftLeft<7>(hn::ShiftRight<31>(hn::BitCast(du, v)));
        return hn::TruncateTo(
            stored, hn::Or(sign, hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(v)), hn::Set(du, T::kNaN), code)));
    } else {
        return v;
    }
}

template <class T> HWY_INLINE const StoredAs<T> *Stored(const T *at)
{
    return reinterpret_cast<const StoredAs<T> *>(at);
}
template <class T> HWY_INLINE StoredAs<T> *Stored(T *at) { return reinterpret_cast<StoredAs<T> *>(at); }

} // namespace Detail

/// Loads as many elements as `D` has lanes, from any address.
template <class D, class T> HWY_INLINE hn::Vec<LanesOf<T, D>> LoadLanes(D, const T *from)
{
    return Detail::Widen<T, D>(hn::LoadU(Detail::StoredLanes<T, D>(), Detail::Stored(from)));
}

/// Loads `count` elements, at most a vector, and zeros after them. Nothing past them is touched.
template <class D, class T> HWY_INLINE hn::Vec<LanesOf<T, D>> LoadLanes(D, const T *from, int64_t count)
{
    return Detail::Widen<T, D>(Detail::LoadPart(Detail::StoredLanes<T, D>(), Detail::Stored(from), count));
}

/// The same for elements `stride` apart. A whole vector with no gaps costs only a branch more than the first form.
template <class D, class T>
HWY_INLINE hn::Vec<LanesOf<T, D>> LoadLanes(D d, const T *from, int64_t count, int64_t stride)
{
    if (stride == 1) [[likely]] {
        return count == kLaneCount<D> ? LoadLanes(d, from) : LoadLanes(d, from, count);
    }
    return Detail::Widen<T, D>(Detail::LoadSpaced(Detail::StoredLanes<T, D>(), Detail::Stored(from), count, stride));
}

/// With `nonTemporalStores`, a store of 16 bytes or more bypasses the caches. `to` must then be aligned to the store's
/// width, and the thread must call `hwy::FlushStream` before its task ends.
template <class V, class T> HWY_INLINE void StoreWholeLanes(V v, T *to, bool nonTemporalStores = false)
{
    const Detail::StoredLanes<T, hn::DFromV<V>> stored;
    const auto narrow = Detail::Narrow<T>(v);
    if constexpr (kLaneCount<decltype(stored)> * sizeof(T) >= 16) {
        if (nonTemporalStores) {
            hn::Stream(narrow, stored, Detail::Stored(to));
            return;
        }
    }
    hn::StoreU(narrow, stored, Detail::Stored(to));
}

/// Stores the first `count` lanes.
template <class V, class T> HWY_INLINE void StoreLanes(V v, T *to, int64_t count)
{
    Detail::StorePart(Detail::Narrow<T>(v), Detail::StoredLanes<T, hn::DFromV<V>>(), Detail::Stored(to), count);
}

/// Stores the first `count` lanes, `stride` elements apart.
template <class V, class T> HWY_INLINE void StoreLanes(V v, T *to, int64_t count, int64_t stride)
{
    using D = hn::DFromV<V>;
    if (stride != 1) [[unlikely]] {
        Detail::StoreSpaced(Detail::Narrow<T>(v), Detail::StoredLanes<T, D>(), Detail::Stored(to), count, stride);
    } else if (count == kLaneCount<D>) {
        StoreWholeLanes(v, to);
    } else {
        StoreLanes(v, to, count);
    }
}

/// 1 where `mask` is set and 0 elsewhere, as the lanes of a bool.
template <class D> HWY_INLINE hn::Vec<LanesOf<bool, D>> BoolsOf(D, hn::Mask<D> mask)
{
    const hn::RebindToUnsigned<D> du;
    const auto ones = hn::IfThenElseZero(hn::RebindMask(du, mask), hn::Set(du, 1));
    if constexpr (sizeof(hn::TFromD<D>) == 1) {
        return ones;
    } else {
        return hn::TruncateTo(LanesOf<bool, D>(), ones);
    }
}

/// Set where a byte is not zero.
template <class D> HWY_INLINE hn::Mask<D> MaskOf(D d, hn::Vec<LanesOf<bool, D>> bools)
{
    const hn::RebindToUnsigned<D> du;
    if constexpr (sizeof(hn::TFromD<D>) == 1) {
        return hn::RebindMask(d, hn::Ne(bools, hn::Zero(du)));
    } else {
        return hn::RebindMask(d, hn::Ne(hn::PromoteTo(du, bools), hn::Zero(du)));
    }
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
