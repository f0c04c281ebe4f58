// The micro-kernels for quantised weights. x is quantised to int8 in chunks of 32 terms. A chunk's dot product is exact
// in int32, and is then scaled; panels_cpu.cpp has the pseudocode. This file is also compiled for AVX512-VNNI.
#include <cstring>

#include "kernels/linear/panels/cpu/micro_kernels.h"

// Also compiled for the AVX-512 that has dot products of bytes.
#define MKI_EXTRA_TARGET HWY_AVX3_DL
#include "kernels/common/cpu/extra_target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/panels/cpu/quantised_micro_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear/panels/cpu/micro_kernels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearOp::HWY_NAMESPACE {
namespace {

using IntLanes = hn::RebindToSigned<FloatLanes>;
using Ints = hn::Vec<IntLanes>;
using HalfLanes = hn::Repartition<int16_t, FloatLanes>;
using CodeLanes = hn::Repartition<uint8_t, FloatLanes>;

constexpr int64_t kQuads = Mki::PackedLayout::kQuantisedChunk / 4;

// The loop is unrolled, because GCC otherwise keeps two copies of each accumulator and spills them.
constexpr int kUnrolledLines = HWY_TARGET <= HWY_AVX3_DL ? kQuads : 1;

struct ChunkOfX {
    int32_t quads[kQuads]; // each holds four int8 values
    int32_t compensation;  // zero-point compensation, −zeroPoint · Σ x, from which a dot product starts
    float scale;
};

template <class T> HWY_INLINE void Quantise(const KBlockOfX &blockOfK, int64_t first, int zeroPoint, ChunkOfX &to)
{
    constexpr int64_t kVectors = 4 * kQuads / kFloatLanes;
    const FloatLanes d;
    const IntLanes ints;
    FloatVector values[kVectors];
    Ints largest = hn::Zero(ints); // compared as integers, so that NaN is the largest
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVectors; ++i) {
        values[i] = LoadTerms<T>(blockOfK, first + i * kFloatLanes);
        largest = hn::Max(largest, hn::BitCast(ints, hn::Abs(values[i])));
    }
    const auto magnitude = std::bit_cast<float>(hn::ReduceMax(ints, largest));
    const float scale = std::max(magnitude * (1.0F / Int8::kMax), Int8::kMinScale);
    const FloatVector inverse = hn::Set(d, 1 / scale);
    Ints total = hn::Zero(ints);
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVectors; ++i) {
        const hn::Rebind<int8_t, FloatLanes> bytes;
        const Ints steps = hn::NearestInt(hn::Mul(values[i], inverse));
        hn::StoreU(hn::DemoteTo(bytes, steps), bytes, reinterpret_cast<int8_t *>(to.quads) + i * kFloatLanes);
        total = hn::Add(total, steps);
    }
    to.compensation = hn::GetLane(hn::Mul(hn::SumOfLanes(ints, total), hn::Set(ints, -zeroPoint)));
    to.scale = scale + magnitude * 0; // NaN for an infinity
}

template <class Held> struct QuantisedMicroKernelsOf {
    // Without dot-product instructions, their emulation needs registers too, so the register block has fewer rows.
    static constexpr int64_t kTallRows = kHasManyRegisters ? 12 : 4;
    static constexpr int64_t kTallVectors = 2;
    static constexpr int64_t kChunk = kTermsPerChunk<Held>;
    static constexpr int64_t kChunkBytesOfX = sizeof(ChunkOfX);
    static constexpr int64_t kQuadsPerLine = kTermsPerLine<Held> / 4;
    // Without VNNI, x86 can still add up a chunk of 4-bit codes in 16-bit lanes, since a lane reaches at most 16 × 15 ×
    // 127.
    static constexpr bool kAddsInHalves = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL &&Held::kBits == 4;

    static void LayOut(const KBlockOfX &blockOfK)
    {
        Mki::VisitDtype<Mki::kFloatDtypes>(blockOfK.dtype, [blockOfK]<class T>() HWY_ATTR {
            for (int64_t chunk = 0; chunk < blockOfK.chunks; ++chunk) {
                Quantise<T>(blockOfK, chunk * kChunk, Held::kZeroPoint,
                            *reinterpret_cast<ChunkOfX *>(blockOfK.to + chunk * blockOfK.chunkStride));
            }
        });
    }

    static HWY_INLINE hn::Vec<CodeLanes> Codes(const std::byte *line, int64_t quad)
    {
        const CodeLanes d;
        const auto bytes = hn::LoadU(d, reinterpret_cast<const uint8_t *>(line));
        if constexpr (Held::kBits == 8) {
            return bytes;
        } else {
            return quad == 0 ? hn::And(bytes, hn::Set(d, 15)) : hn::ShiftRight<4>(bytes);
        }
    }

    template <class Steps> static HWY_INLINE Ints AddQuads(Ints dot, hn::Vec<CodeLanes> codes, Steps steps)
    {
        if constexpr (kAddsInHalves) {
            const HalfLanes d;
            const auto products = hn::SatWidenMulPairwiseAdd(d, codes, steps);
            // Nothing saturates, but GCC would regroup plain additions until they spill.
            return hn::BitCast(IntLanes(), hn::SaturatedAdd(hn::BitCast(d, dot), products));
        } else {
            return hn::SumOfMulQuadAccumulate(IntLanes(), codes, steps, dot);
        }
    }

    static HWY_INLINE Ints EndDot(Ints dot, const ChunkOfX &x)
    {
        if constexpr (kAddsInHalves) {
            const IntLanes d;
            const Ints whole = hn::WidenMulPairwiseAdd(d, hn::BitCast(HalfLanes(), dot), hn::Set(HalfLanes(), 1));
            return hn::Add(whole, hn::Set(d, x.compensation));
        } else {
            return dot;
        }
    }

    // `dots[row × Vectors + vector] += x[row] · codes[vector]`, for one line.
    template <int64_t Rows, size_t Vectors>
    static HWY_INLINE void AddLine(const ChunkOfX *x, int64_t firstQuad,
                                   const std::array<const std::byte *, Vectors> &vectors, int64_t line, Ints *dots)
    {
        const IntLanes ints;
#pragma GCC unroll 2
        for (int64_t quad = 0; quad < kQuadsPerLine; ++quad) {
            hn::Vec<CodeLanes> codes[Vectors];
#pragma GCC unroll 8
            for (size_t i = 0; i < Vectors; ++i) {
                codes[i] = Codes(vectors[i] + line, quad);
            }
#pragma GCC unroll 24
            for (size_t i = 0; i < Rows * Vectors; ++i) {
                const auto steps =
                    hn::BitCast(hn::RebindToSigned<CodeLanes>(), hn::Set(ints, x[i / Vectors].quads[firstQuad + quad]));
                dots[i] = AddQuads(dots[i], codes[i % Vectors], steps);
            }
        }
    }

    // The int32 accumulators take all the registers, so the float sums stay in L1.
    template <int64_t Rows, int64_t Vectors> static void Multiply(const PanelKernelArgs &args)
    {
        constexpr int64_t kScaleBytes = Mki::PackedLayout::kScaleBytes;
        const FloatLanes d;
        float *const sums = args.sums;
        std::fill_n(sums, Rows * Vectors * kFloatLanes, 0.0F);
        const auto vectors = VectorsIn<Vectors>(args.weights, args, 4);
        const auto scales = VectorsIn<Vectors>(args.scales, args, kScaleBytes);
        PanelPrefetcher<Vectors, kQuads / kQuadsPerLine, Rows * kChunkBytesOfX> prefetcher(args);
        int64_t line = 0;
        int64_t group = 0; // in bytes
        int64_t chunksLeft = args.chunksOfFirstGroup;
        const auto *x = reinterpret_cast<const ChunkOfX *>(args.x);
        for (const ChunkOfX *end = x + args.chunks * Rows; x != end; x += Rows) {
            Ints dots[Rows * Vectors];
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                dots[i] = hn::Set(IntLanes(), kAddsInHalves ? 0 : x[i / Vectors].compensation);
            }
            prefetcher.AtChunk(vectors);
#pragma GCC unroll kUnrolledLines
            for (int64_t quad = 0; quad < kQuads; quad += kQuadsPerLine, line += kLineBytes) {
                prefetcher.AtLine(vectors, line);
                AddLine<Rows>(x, quad, vectors, line, dots);
            }
            decltype(prefetcher)::template Fetch<Cache::L2>(scales, group + args.scalePrefetchOffset);
            FloatVector ofWeights[Vectors];
#pragma GCC unroll 8
            for (int64_t i = 0; i < Vectors; ++i) {
                ofWeights[i] = LoadLanes(d, reinterpret_cast<const Mki::bf16_t *>(scales[i] + group));
            }
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                const FloatVector scaled =
                    hn::Mul(hn::ConvertTo(d, EndDot(dots[i], x[i / Vectors])), hn::Set(d, x[i / Vectors].scale));
                float *sum = sums + i * kFloatLanes;
                hn::Store(hn::MulAdd(scaled, ofWeights[i % Vectors], hn::Load(d, sum)), d, sum);
            }
            if (--chunksLeft == 0) {
                chunksLeft = args.chunksPerGroup;
                group += Mki::PackedLayout::kPanelColumns * kScaleBytes;
            }
        }
    }
};

const MicroKernelSet *FindQuantisedMicroKernels(Mki::TensorFormat weight, RegisterBlock size)
{
    const MicroKernelSet *microKernels = nullptr;
    VisitQuantised(weight, [&]<class Held>() { microKernels = MicroKernelSetOf<QuantisedMicroKernelsOf<Held>>(size); });
    return microKernels;
}

} // namespace
} // namespace AsdOps::LinearOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::LinearOp {

HWY_EXPORT(FindQuantisedMicroKernels);

const MicroKernelSet &QuantisedMicroKernels(Mki::TensorFormat weight, RegisterBlock size)
{
    return *HWY_DYNAMIC_DISPATCH(FindQuantisedMicroKernels)(weight, size);
}

} // namespace AsdOps::LinearOp
#endif
