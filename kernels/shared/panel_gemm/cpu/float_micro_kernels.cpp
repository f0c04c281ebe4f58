// The micro-kernels for float weights. Each sum is added in order of K, so its bits do not depend on the register
// block. This file is also compiled for AVX512-BF16.
#include "kernels/shared/panel_gemm/cpu/micro_kernels.h"

// Also compiled for the AVX-512 that multiplies bfloat16.
#define MKI_EXTRA_TARGET HWY_AVX3_ZEN4
#include "kernels/common/cpu/extra_target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/panel_gemm/cpu/float_micro_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/panel_gemm/cpu/micro_kernels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PanelGemm::HWY_NAMESPACE {
namespace {

using Mki::bf16_t;
using Mki::fp16_t;
using WordLanes = hn::RebindToUnsigned<FloatLanes>;

// A step multiplies 4 bytes of a row of x by the matching weights of one cache line.
template <class Held> struct WidenedTerms {
    using OfX = float;
    static constexpr int64_t kColumnBytes = PlaceInPanel<Held>(1, 0);
    static constexpr int64_t kStepsPerLine = kTermsPerLine<Held>;

    static HWY_INLINE FloatVector Weights(const std::byte *line, int64_t step)
    {
        const WordLanes words;
        if constexpr (std::is_same_v<Held, bf16_t>) {
            const auto pairs = hn::LoadU(words, reinterpret_cast<const uint32_t *>(line));
            return hn::BitCast(FloatLanes(),
                               step == 0 ? hn::ShiftLeft<16>(pairs) : hn::And(pairs, hn::Set(words, 0xFFFF0000)));
        } else {
            return LoadLanes(FloatLanes(), reinterpret_cast<const Held *>(line + PlaceInPanel<Held>(0, step)));
        }
    }
    static HWY_INLINE FloatVector MultiplyAdd(FloatVector x, FloatVector weights, FloatVector sum)
    {
        return hn::MulAdd(x, weights, sum);
    }
};

// A float8 is widened through the float16 that has its bits, which is 256 times smaller.
struct Float8Terms : WidenedTerms<Mki::fp8_e4m3_t> {
    static constexpr float kShrunkBy = 256;

    static HWY_INLINE FloatVector Weights(const std::byte *line, int64_t step)
    {
        const hn::Rebind<int16_t, FloatLanes> d;
        const hn::Rebind<int8_t, FloatLanes> bytes;
        const auto codes =
            hn::LoadU(bytes, reinterpret_cast<const int8_t *>(line + PlaceInPanel<Mki::fp8_e4m3_t>(0, step)));
        const auto topOfExponent = hn::Set(d, 0x4000);
        const auto bits = hn::AndNot(topOfExponent, hn::ShiftLeft<7>(hn::PromoteTo(d, codes)));
        // Only NaN, which has all ones, carries into that bit.
        const auto halves = hn::OrAnd(bits, hn::Add(bits, hn::Set(d, 0x80)), topOfExponent);
        return hn::PromoteTo(FloatLanes(), hn::BitCast(hn::Rebind<hwy::float16_t, FloatLanes>(), halves));
    }
};

// Two terms in each lane, for the instructions that multiply bfloat16.
struct Bf16Pairs {
    using OfX = bf16_t;
    static constexpr int64_t kColumnBytes = 4;
    static constexpr int64_t kStepsPerLine = 1;

    static HWY_INLINE FloatVector Weights(const std::byte *line, int64_t /*step*/)
    {
        return hn::LoadU(FloatLanes(), reinterpret_cast<const float *>(line));
    }
    static HWY_INLINE FloatVector MultiplyAdd(FloatVector x, FloatVector weights, FloatVector sum)
    {
        const hn::Repartition<hwy::bfloat16_t, FloatLanes> halves;
        FloatVector odd = hn::Zero(FloatLanes());
        sum =
            hn::ReorderWidenMulAccumulate(FloatLanes(), hn::BitCast(halves, x), hn::BitCast(halves, weights), sum, odd);
        return hn::RearrangeToOddPlusEven(sum, odd);
    }
};

template <class Terms> struct FloatMicroKernelsOf {
    // Weights that have to be widened are shared by more rows, to spread that cost. Otherwise a squarer register block
    // needs fewer loads.
    static constexpr bool kIsSquarer =
        kHasManyRegisters && (std::is_same_v<Terms, WidenedTerms<float>> || std::is_same_v<Terms, Bf16Pairs>);
    static constexpr int64_t kTallRows = kHasManyRegisters && !kIsSquarer ? 12 : 6;
    static constexpr int64_t kTallVectors = kIsSquarer ? 4 : 2;
    static constexpr bool kIsFloat8 = std::is_same_v<Terms, Float8Terms>;
    static constexpr int64_t kChunk = kIsFloat8 ? Mki::PackedLayout::kQuantisedChunk : Mki::PackedLayout::kFloatChunk;
    static constexpr int64_t kChunkBytesOfX = kChunk * sizeof(typename Terms::OfX);
    static constexpr int64_t kSteps = kChunkBytesOfX / 4;

    static void LayOut(const KBlockOfX &blockOfK)
    {
        if (blockOfK.dtype == Mki::DtypeOf<typename Terms::OfX>() && blockOfK.stride == 1 &&
            blockOfK.terms >= blockOfK.chunks * kChunk) {
            CopyChunks<kChunkBytesOfX>(blockOfK.to, blockOfK.chunkStride, static_cast<const std::byte *>(blockOfK.from),
                                       kChunkBytesOfX, blockOfK.chunks);
        } else {
            Convert(blockOfK);
        }
    }

    static HWY_NOINLINE void Convert(const KBlockOfX &blockOfK)
    {
        Mki::VisitDtype<Mki::kFloatDtypes>(blockOfK.dtype, [blockOfK]<class T>() HWY_ATTR {
            for (int64_t chunk = 0; chunk < blockOfK.chunks; ++chunk) {
                auto *to = reinterpret_cast<Terms::OfX *>(blockOfK.to + chunk * blockOfK.chunkStride);
                for (int64_t term = 0; term < kChunk; term += kFloatLanes) {
                    StoreWholeLanes(LoadTerms<T>(blockOfK, chunk * kChunk + term), to + term);
                }
            }
        });
    }

    template <int64_t Rows, int64_t Vectors> static void Multiply(const PanelKernelArgs &args)
    {
        const FloatLanes d;
        FloatVector sums[Rows * Vectors];
#pragma GCC unroll 24
        for (FloatVector &sum : sums) {
            sum = hn::Zero(d);
        }
        const auto vectors = VectorsIn<Vectors>(args.weights, args, Terms::kColumnBytes);
        PanelPrefetcher<Vectors, kSteps / Terms::kStepsPerLine, Rows * kChunkBytesOfX> prefetcher(args);
        int64_t line = 0;
        const auto *x = reinterpret_cast<const float *>(args.x);
        for (const float *end = x + args.chunks * Rows * kSteps; x != end; x += (Rows - 1) * kSteps) {
            prefetcher.AtChunk(vectors);
#pragma GCC unroll 1
            for (const float *stop = x + kSteps; x != stop; line += kLineBytes) {
                prefetcher.AtLine(vectors, line);
#pragma GCC unroll 4
                for (int64_t step = 0; step < Terms::kStepsPerLine; ++step, ++x) {
                    FloatVector weights[Vectors];
#pragma GCC unroll 8
                    for (int64_t i = 0; i < Vectors; ++i) {
                        weights[i] = Terms::Weights(vectors[i] + line, step);
                    }
#pragma GCC unroll 24
                    for (int64_t i = 0; i < Rows * Vectors; ++i) {
                        sums[i] =
                            Terms::MultiplyAdd(hn::Set(d, x[i / Vectors * kSteps]), weights[i % Vectors], sums[i]);
                    }
                }
            }
        }
        if (kIsFloat8 && args.chunks != 0) { // a weight without terms has no scales
            const auto scales = VectorsIn<Vectors>(args.scales, args, sizeof(float));
            decltype(prefetcher)::template Fetch<Cache::L2>(scales, args.scalePrefetchOffset);
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                const FloatVector scale = hn::LoadU(d, reinterpret_cast<const float *>(scales[i % Vectors]));
                sums[i] = hn::Mul(hn::Mul(sums[i], hn::Set(d, Float8Terms::kShrunkBy)), scale);
            }
        }
        float *to = args.sums;
#pragma GCC unroll 24
        for (int64_t i = 0; i < Rows * Vectors; ++i) {
            hn::Store(sums[i], d, to + i * kFloatLanes);
        }
    }
};

const MicroKernelSet *FindFloatMicroKernels(Mki::TensorDType weight, [[maybe_unused]] Mki::TensorDType x,
                                            RegisterBlock size)
{
#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16
    if (weight == Mki::TENSOR_DTYPE_BF16 && x == Mki::TENSOR_DTYPE_BF16) {
        return MicroKernelSetOf<FloatMicroKernelsOf<Bf16Pairs>>(size);
    }
#endif
    switch (weight) {
    case Mki::TENSOR_DTYPE_FLOAT8_E4M3: return MicroKernelSetOf<FloatMicroKernelsOf<Float8Terms>>(size);
    case Mki::TENSOR_DTYPE_FLOAT16: return MicroKernelSetOf<FloatMicroKernelsOf<WidenedTerms<fp16_t>>>(size);
    case Mki::TENSOR_DTYPE_BF16: return MicroKernelSetOf<FloatMicroKernelsOf<WidenedTerms<bf16_t>>>(size);
    default: return MicroKernelSetOf<FloatMicroKernelsOf<WidenedTerms<float>>>(size);
    }
}

} // namespace
} // namespace AsdOps::PanelGemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::PanelGemm {

HWY_EXPORT(FindFloatMicroKernels);

const MicroKernelSet &FloatMicroKernels(Mki::TensorDType weight, Mki::TensorDType x, RegisterBlock size)
{
    return *HWY_DYNAMIC_DISPATCH(FindFloatMicroKernels)(weight, x, size);
}

} // namespace AsdOps::PanelGemm
#endif
