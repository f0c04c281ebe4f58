#include "tools/bench/arithmetic.h"

#include "kernels/common/cpu/bf16_instructions.h"

// Also compiled for the AVX-512 that has dot products, as Linear is.
#define MKI_EXTRA_TARGET (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/common/cpu/extra_target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/arithmetic.cpp"
#include <hwy/foreach_target.h> // must come first

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace Mki::Tools::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

// `step(sum, factor)` does `termsPerLane` multiply-adds in each lane.
template <class Step> void Repeat(int64_t count, int64_t termsPerLane, const Step &step)
{
    // Enough independent sums to fill every unit for an instruction's whole latency.
    constexpr int kSums = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 24 : 12;
    const Floats d;
    const Vector factor = hn::Set(d, 0.3F / static_cast<float>(1 + count % 2)); // unknown to the compiler
    Vector sums[kSums];
#pragma GCC unroll 24
    for (int i = 0; i < kSums; ++i) {
        sums[i] = hn::Iota(d, i);
    }
    for (; count > 0; count -= kSums * termsPerLane * static_cast<int64_t>(hn::Lanes(d))) {
#pragma GCC unroll 24
        for (Vector &sum : sums) {
            sum = step(sum, factor);
        }
    }
#pragma GCC unroll 24
    for (int i = 1; i < kSums; ++i) {
        sums[0] = hn::Xor(sums[0], sums[i]);
    }
    hwy::PreventElision(hn::ReduceSum(d, sums[0]));
}

template <class Lane> HWY_INLINE auto As(Vector v) { return hn::BitCast(hn::Repartition<Lane, Floats>(), v); }

HWY_INLINE Vector AddBytes(Vector sum, Vector factor)
{
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL // no dot product, so only the multiplication is timed
    const hn::Repartition<int16_t, Floats> d;
    return hn::BitCast(Floats(), hn::SatWidenMulPairwiseAdd(d, As<uint8_t>(sum), As<int8_t>(factor)));
#else
    const hn::RebindToSigned<Floats> d;
    return hn::BitCast(Floats(), hn::SumOfMulQuadAccumulate(d, As<uint8_t>(sum), As<int8_t>(factor), As<int32_t>(sum)));
#endif
}

HWY_INLINE Vector AddBf16(Vector sum, Vector factor)
{
    Vector odd = hn::Zero(Floats());
    sum = hn::ReorderWidenMulAccumulate(Floats(), As<hwy::bfloat16_t>(factor), As<hwy::bfloat16_t>(factor), sum, odd);
    return hn::RearrangeToOddPlusEven(sum, odd);
}

void MultiplyAndAddOnTarget(MultiplyAdds work)
{
    if (work.factors == TENSOR_DTYPE_INT8) {
        Repeat(work.count, 4, [](Vector sum, Vector factor) HWY_ATTR { return AddBytes(sum, factor); });
    } else if (work.factors == TENSOR_DTYPE_BF16) {
        Repeat(work.count, 2, [](Vector sum, Vector factor) HWY_ATTR { return AddBf16(sum, factor); });
    } else {
        Repeat(work.count, 1, [](Vector sum, Vector factor) HWY_ATTR { return hn::MulAdd(sum, factor, factor); });
    }
}

MultiplyAdds OfBf16(int64_t count)
{
    if (HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16) {
        return {count, TENSOR_DTYPE_BF16};
    }
    // Highway leaves Intel's bfloat16 instructions to another target. They come with AMX, whose rate is not measured.
    return {HWY_TARGET <= HWY_AVX3 && AsdOps::HasBf16Instructions() ? 0 : count};
}

} // namespace
} // namespace Mki::Tools::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace Mki::Tools {

HWY_EXPORT(MultiplyAndAddOnTarget);
HWY_EXPORT(OfBf16);

void MultiplyAndAdd(MultiplyAdds work) { HWY_DYNAMIC_DISPATCH(MultiplyAndAddOnTarget)(work); }

MultiplyAdds OnThisProcessor(MultiplyAdds work)
{
    return work.factors == TENSOR_DTYPE_BF16 ? HWY_DYNAMIC_DISPATCH(OfBf16)(work.count) : work;
}

} // namespace Mki::Tools
#endif
