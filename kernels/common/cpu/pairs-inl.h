// Two vectors of bfloat16 at a time, as their even and their odd elements. No element then has to leave its 32-bit
// lane, which halves the cost of widening and narrowing.

#if defined(MKI_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_PAIRS_INL_H
#undef MKI_PAIRS_INL_H
#else
#define MKI_PAIRS_INL_H
#endif

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {

static_assert(HWY_IS_LITTLE_ENDIAN);

/// Loads one element from each of as many pairs as `D` has float lanes.
template <class D> HWY_INLINE hn::Vec<D> LoadFromPairs(D d, const Mki::bf16_t *from, bool isOdd)
{
    const hn::RebindToUnsigned<D> du;
    const auto pairs = hn::BitCast(du, hn::LoadU(hn::Repartition<uint16_t, D>(), Detail::Stored(from)));
    return hn::BitCast(d, isOdd ? hn::And(pairs, hn::Set(du, 0xFFFF0000U)) : hn::ShiftLeft<16>(pairs));
}

/// Rounds as `StoreWholeLanes` does. A NaN must be quiet, as all that arithmetic gives are.
template <class V> HWY_INLINE void StorePairs(V even, V odd, Mki::bf16_t *to, bool nonTemporalStores)
{
    const hn::Repartition<uint16_t, hn::DFromV<V>> d;
    const auto kept = hn::InterleaveOdd(d, hn::BitCast(d, even), hn::BitCast(d, odd));
    const auto dropped = hn::InterleaveEven(d, hn::BitCast(d, even), hn::BitCast(d, odd));
    // A tie goes up only from an odd number, whose last bit tips it.
    const auto tipped = hn::OrAnd(dropped, kept, hn::Set(d, 1));
#if HWY_TARGET <= HWY_AVX3
    const auto isFinite = hn::Lt(hn::Add(kept, kept), hn::Set(d, 0xFF00));
    const auto rounded =
        hn::MaskedAddOr(kept, hn::And(isFinite, hn::Gt(tipped, hn::Set(d, 0x8000))), kept, hn::Set(d, 1));
#else
    const hn::RebindToSigned<decltype(d)> di;
    const auto goesUp = hn::Gt(hn::BitCast(di, hn::Xor(tipped, hn::Set(d, 0x8000))), hn::Zero(di));
    const auto isFinite = hn::Lt(hn::BitCast(di, hn::And(kept, hn::Set(d, 0x7FFF))), hn::Set(di, 0x7F80));
    const auto rounded = hn::Sub(kept, hn::BitCast(d, hn::VecFromMask(di, hn::And(isFinite, goesUp))));
#endif
    StoreWholeLanes(rounded, Detail::Stored(to), nonTemporalStores);
}

/// The first or the second of two vectors that lie side by side. The order of their lanes is for `StoreTwo` to undo.
template <class D, class T> HWY_INLINE hn::Vec<D> LoadOfTwo(D d, const T *from, bool isSecond)
{
    if constexpr (std::same_as<T, Mki::bf16_t>) {
        return LoadFromPairs(d, from, isSecond);
    } else {
        return LoadLanes(d, from + (isSecond ? kLaneCount<D> : 0));
    }
}

template <class V, class T> HWY_INLINE void StoreTwo(V first, V second, T *to, bool nonTemporalStores)
{
    if constexpr (std::same_as<T, Mki::bf16_t>) {
        StorePairs(first, second, to, nonTemporalStores);
    } else {
        StoreWholeLanes(first, to, nonTemporalStores);
        StoreWholeLanes(second, to + kLaneCount<hn::DFromV<V>>, nonTemporalStores);
    }
}

} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
