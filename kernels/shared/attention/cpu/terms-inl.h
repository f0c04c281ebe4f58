// How attention's two products take their terms. A 32-bit word holds one term as a float32, or two of 16 bits, which
// one instruction multiplies and adds. Words are kept in float arrays either way.

#if defined(MKI_ATTENTION_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_ATTENTION_TERMS_INL_H
#undef MKI_ATTENTION_TERMS_INL_H
#else
#define MKI_ATTENTION_TERMS_INL_H
#endif

#include <algorithm>
#include <bit>
#include <concepts>
#include <limits>

#include "kernels/shared/gemm/cpu/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Attention::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;

using HalfLanes = hn::Repartition<int16_t, FloatLanes>;
using Halves = hn::Vec<HalfLanes>;
using IntLanes = hn::RebindToSigned<FloatLanes>;

/// The elements of the cache are widened to float32.
template <class T> struct Widened {
    using Element = T;
    static constexpr int64_t kPerWord = 1;

    static HWY_INLINE FloatVector MultiplyAdd(FloatVector left, FloatVector right, FloatVector sum)
    {
        return hn::MulAdd(left, right, sum);
    }
};

/// A bfloat16 cache is multiplied as it is, by a bfloat16 q and by weights that are rounded to bfloat16.
struct Bf16Pairs {
    using Element = Mki::bf16_t;
    static constexpr int64_t kPerWord = 2;
    static constexpr bool kIsNative = HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16;

    template <class... CountAndStride> static HWY_INLINE Halves Load(const Element *from, CountAndStride... more)
    {
        return LoadLanes(HalfLanes(), reinterpret_cast<const int16_t *>(from), more...);
    }

    static HWY_INLINE FloatVector Round(FloatVector first, FloatVector second)
    {
        return hn::BitCast(FloatLanes(),
                           hn::OrderedDemote2To(hn::Repartition<hwy::bfloat16_t, FloatLanes>(), first, second));
    }

    /// Rounds `count` floats, which fill whole pairs of vectors, in place. Returns the factor that they have lost.
    static HWY_INLINE float Narrow(float *numbers, int64_t count)
    {
        const FloatLanes d;
        for (int64_t i = 0; i < count; i += 2 * kFloatLanes) {
            hn::Store(Round(hn::Load(d, numbers + i), hn::Load(d, numbers + i + kFloatLanes)), d, numbers + i / 2);
        }
        return 1;
    }

    static HWY_INLINE FloatVector MultiplyAdd(FloatVector left, FloatVector right, FloatVector sum)
    {
        const hn::Repartition<hwy::bfloat16_t, FloatLanes> halves;
        FloatVector odd = hn::Zero(FloatLanes());
        sum = hn::ReorderWidenMulAccumulate(FloatLanes(), hn::BitCast(halves, left), hn::BitCast(halves, right), sum,
                                            odd);
        return hn::RearrangeToOddPlusEven(sum, odd);
    }

    static HWY_INLINE FloatVector ToFloat(FloatVector sum) { return sum; }
};

/// The codes of an int8 cache are multiplied exactly, by q and by weights that are rounded to int16. A sum is an int32,
/// which holds 256 terms.
struct CodePairs {
    using Element = int8_t;
    static constexpr int64_t kPerWord = 2;

    template <class... CountAndStride> static HWY_INLINE Halves Load(const Element *from, CountAndStride... more)
    {
        return hn::PromoteTo(HalfLanes(), LoadLanes(HalfLanes(), from, more...));
    }

    /// The factor is NaN if a number is not finite.
    static HWY_INLINE float Narrow(float *numbers, int64_t count)
    {
        constexpr float kMaxStep = std::numeric_limits<int16_t>::max();
        const FloatLanes d;
        const IntLanes di;
        auto bits = hn::Zero(di); // compared as integers, so that NaN is the largest
        for (int64_t i = 0; i < count; i += kFloatLanes) {
            bits = hn::Max(bits, hn::BitCast(di, hn::Abs(hn::Load(d, numbers + i))));
        }
        const auto largest = std::bit_cast<float>(hn::ReduceMax(di, bits));
        const float step = std::max(largest * (1 / kMaxStep), std::numeric_limits<float>::min());
        const auto stepsAt = [&, inverse = hn::Set(d, 1 / step)](int64_t i)
                                 HWY_ATTR { return hn::NearestInt(hn::Mul(hn::Load(d, numbers + i), inverse)); };
        for (int64_t i = 0; i < count; i += 2 * kFloatLanes) {
            hn::Store(hn::BitCast(d, hn::OrderedDemote2To(HalfLanes(), stepsAt(i), stepsAt(i + kFloatLanes))), d,
                      numbers + i / 2);
        }
        return step + largest * 0;
    }

    static HWY_INLINE FloatVector MultiplyAdd(FloatVector left, FloatVector right, FloatVector sum)
    {
        const IntLanes di;
        const Halves a = hn::BitCast(HalfLanes(), left);
        const Halves b = hn::BitCast(HalfLanes(), right);
        if constexpr (HWY_ARCH_X86) { // one instruction with VNNI; elsewhere its sums are not in the order of the pairs
            auto unused = hn::Zero(di);
            return hn::BitCast(FloatLanes(), hn::ReorderWidenMulAccumulate(di, a, b, hn::BitCast(di, sum), unused));
        }
        return hn::BitCast(FloatLanes(), hn::Add(hn::BitCast(di, sum), hn::WidenMulPairwiseAdd(di, a, b)));
    }

    static HWY_INLINE FloatVector ToFloat(FloatVector sum)
    {
        return hn::ConvertTo(FloatLanes(), hn::BitCast(IntLanes(), sum));
    }
};

template <class Terms>
concept InPairs = Terms::kPerWord == 2;

/// Widened terms are all alike once they are loaded, so code that does not load them is compiled once.
template <class Terms> using OnceLoaded = std::conditional_t<InPairs<Terms>, Terms, Widened<float>>;

/// The words of a vector of columns, from two rows that are their terms.
HWY_INLINE FloatVector PairUp(Halves first, Halves second, bool isUpper)
{
    const HalfLanes d;
    return hn::BitCast(FloatLanes(), isUpper ? hn::InterleaveWholeUpper(d, first, second)
                                             : hn::InterleaveWholeLower(d, first, second));
}

} // namespace AsdOps::Attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
