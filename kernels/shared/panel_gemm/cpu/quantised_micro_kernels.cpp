// The micro-kernels for quantised weights. x is quantised to int8 in chunks of 32 terms. A chunk's dot product is exact
// in int32, and is then scaled; panels_cpu.cpp has the pseudocode.
#include <cstring>

#include "kernels/shared/panel_gemm/cpu/micro_kernels.h"
#include "kernels/shared/quant/code_layouts.h"

// Also compiled for the AVX-512 (VNNI) and the NEON that have dot products of bytes.
#define MKI_EXTRA_TARGET (HWY_AVX3_DL | HWY_NEON_BF16)
#include "kernels/common/cpu/extra_target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/panel_gemm/cpu/quantised_micro_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/panel_gemm/cpu/panel_records-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PanelGemm::HWY_NAMESPACE {
namespace {

using HalfLanes = hn::Repartition<int16_t, FloatLanes>;

constexpr bool kLacksDotProducts = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;
// The loop is unrolled, because GCC otherwise keeps two copies of each accumulator and spills them.
constexpr int kUnrolledQuads = kLacksDotProducts ? 2 : kQuadsPerChunk;

// A chunk has two parts where the weight has a scale for each 16 terms.
template <int Parts> struct ChunkOfX {
    int32_t quads[kQuadsPerChunk]; // each holds four int8 values
    int32_t compensation[Parts];   // zero-point compensation, −zeroPoint · Σ x, from which a dot product starts
    float scale;
    float total; // Σ x
};

template <class T, int Parts> HWY_INLINE void Quantise(const KBlockOfX &blockOfK, int64_t first, ChunkOfX<Parts> &to)
{
    constexpr int64_t kVectors = Mki::PackedLayout::kQuantisedChunk / kFloatLanes;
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
    to.scale = scale + magnitude * 0; // NaN for an infinity
    to.total = 0;
#pragma GCC unroll 2
    for (int part = 0; part < Parts; ++part) {
        Ints total = hn::Zero(ints);
#pragma GCC unroll 8
        for (int64_t inPart = 0; inPart < kVectors / Parts; ++inPart) {
            const int64_t i = part * kVectors / Parts + inPart;
            const hn::Rebind<int8_t, FloatLanes> bytes;
            const Ints steps = hn::NearestInt(hn::Mul(values[i], inverse));
            hn::StoreU(hn::DemoteTo(bytes, steps), bytes, reinterpret_cast<int8_t *>(to.quads) + i * kFloatLanes);
            total = hn::Add(total, steps);
        }
        const int64_t sum = hn::ReduceSum(ints, total); // of any size if x is not finite
        to.compensation[part] = static_cast<int32_t>(-blockOfK.zeroPoint * sum);
        to.total += static_cast<float>(sum);
    }
}

template <int Parts> void LayOutQuantised(const KBlockOfX &blockOfK)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(blockOfK.dtype, [blockOfK]<class T>() HWY_ATTR {
        for (int64_t chunk = 0; chunk < blockOfK.chunks; ++chunk) {
            Quantise<T>(blockOfK, chunk * Mki::PackedLayout::kQuantisedChunk,
                        *reinterpret_cast<ChunkOfX<Parts> *>(blockOfK.to + chunk * blockOfK.chunkStride));
        }
    });
}

template <class Layout> struct QuantisedMicroKernelsOf {
    static constexpr int kParts = Layout::kBits == 6 ? 2 : 1;
    using OfX = ChunkOfX<kParts>;

    // Without dot-product instructions, their emulation needs registers too, so the register block has fewer rows.
    static constexpr int64_t kTallRows = kHasManyRegisters ? 12 : 4;
    static constexpr int64_t kTallVectors = 2;
    static constexpr int64_t kChunk = Mki::PackedLayout::kQuantisedChunk;
    static constexpr int64_t kChunkBytesOfX = sizeof(OfX);
    static_assert(kChunkBytesOfX <= CpuPanelWalk::kChunkBytesOfX);
    // Without VNNI, x86 multiplies pairs into 16-bit lanes. Those hold a pair of 6-bit codes, and a whole chunk of
    // 4-bit ones, since a lane then reaches at most 16 × 15 × 127.
    static constexpr bool kMultipliesInHalves = kLacksDotProducts && Layout::kBits != 8 && !Layout::kHasTable;
    static constexpr bool kAddsInHalves = kMultipliesInHalves && Layout::kBits == 4;

    // Arm multiplies signed bytes by signed ones, so values that need all eight bits are moved down by this much.
    static constexpr int kSignedShift = HWY_ARCH_ARM && (Layout::kBits == 8 || Layout::kHasTable) ? 128 : 0;

    static void LayOut(const KBlockOfX &blockOfK)
    {
        KBlockOfX shifted = blockOfK;
        shifted.zeroPoint -= kSignedShift;
        LayOutQuantised<kParts>(shifted);
    }

    static HWY_INLINE Ints AddPairs(hn::Vec<HalfLanes> halves)
    {
        return hn::WidenMulPairwiseAdd(IntLanes(), halves, hn::Set(HalfLanes(), 1));
    }

    static HWY_INLINE Ints AddQuads(Ints dot, Codes codes, int32_t ofX)
    {
        const HalfLanes d;
        const auto steps = hn::BitCast(hn::RebindToSigned<CodeLanes>(), hn::Set(IntLanes(), ofX));
        if constexpr (kAddsInHalves) {
            // Nothing saturates, but GCC would regroup plain additions until they spill.
            return hn::BitCast(IntLanes(),
                               hn::SaturatedAdd(hn::BitCast(d, dot), hn::SatWidenMulPairwiseAdd(d, codes, steps)));
        } else if constexpr (kMultipliesInHalves) {
            return hn::Add(dot, AddPairs(hn::SatWidenMulPairwiseAdd(d, codes, steps)));
        } else if constexpr (HWY_ARCH_ARM) {
            const Codes shifted = hn::Xor(codes, hn::Set(CodeLanes(), kSignedShift));
            return hn::SumOfMulQuadAccumulate(IntLanes(), hn::BitCast(hn::RebindToSigned<CodeLanes>(), shifted), steps,
                                              dot);
        } else {
            return hn::SumOfMulQuadAccumulate(IntLanes(), codes, steps, dot);
        }
    }

    // Replaces each sum with `term(dot, xScale, Σ x, vector, sum)`.
    template <int64_t Rows, size_t Vectors, class Term>
    static HWY_INLINE void AddToSums(const Ints *dots, const OfX *x, float *sums, const Term &term)
    {
        const FloatLanes d;
#pragma GCC unroll 24
        for (size_t i = 0; i < Rows * Vectors; ++i) {
            const OfX &ofRow = x[i / Vectors];
            const Ints dot = kAddsInHalves ? hn::Add(AddPairs(hn::BitCast(HalfLanes(), dots[i])),
                                                     hn::Set(IntLanes(), ofRow.compensation[0]))
                                           : dots[i];
            float *sum = sums + i * kFloatLanes;
            hn::Store(term(hn::ConvertTo(d, dot), hn::Set(d, ofRow.scale), ofRow.total, i % Vectors, hn::Load(d, sum)),
                      d, sum);
        }
    }

    template <int64_t Rows, size_t Vectors>
    static HWY_INLINE void Scale(const Ints *dots, const OfX *x, const PanelRecords<Vectors> &records, int part,
                                 Mki::OffsetKind offset, float *sums)
    {
        constexpr bool kMayHaveMinimum = Layout::kBits <= 5 && !Layout::kHasTable;
        constexpr bool kMayHaveZeroPoints = Layout::kBits % 4 == 0 && !Layout::kHasTable;
        const FloatLanes d;
        FloatVector scales[Vectors];
        FloatVector offsets[Vectors];
        records.template LoadScales<kParts>(part, scales);
        if (kMayHaveZeroPoints && offset == Mki::OffsetKind::ZERO_POINT) {
            records.LoadZeroPoints(offsets);
            AddToSums<Rows, Vectors>(dots, x, sums, [&](auto dot, auto ofX, float total, size_t i, auto sum) HWY_ATTR {
                return hn::MulAdd(hn::Mul(hn::NegMulAdd(hn::Set(d, total), offsets[i], dot), ofX), scales[i], sum);
            });
        } else if (kMayHaveMinimum && offset != Mki::OffsetKind::NONE) {
            records.LoadMinimums(offsets);
            AddToSums<Rows, Vectors>(dots, x, sums, [&](auto dot, auto ofX, float total, size_t i, auto sum) HWY_ATTR {
                return hn::MulAdd(hn::NegMulAdd(hn::Set(d, total), offsets[i], hn::Mul(dot, scales[i])), ofX, sum);
            });
        } else {
            AddToSums<Rows, Vectors>(dots, x, sums,
                                     [&](auto dot, auto ofX, float /*total*/, size_t i, auto sum)
                                         HWY_ATTR { return hn::MulAdd(hn::Mul(dot, ofX), scales[i], sum); });
        }
    }

    // The int32 accumulators take all the registers, so the float sums stay in L1.
    template <int64_t Rows, int64_t Vectors> [[gnu::flatten]] static void Multiply(const PanelKernelArgs &given)
    {
        constexpr int kLines = Layout::kBits;
        constexpr int kQuadsPerPart = kQuadsPerChunk / kParts;
        using Prefetcher = PanelPrefetcher<Vectors, kLines, Rows * kChunkBytesOfX>;
        const PanelKernelArgs args = given; // which a store to the sums cannot change
        std::fill_n(args.sums, Rows * Vectors * kFloatLanes, 0.0F);
        const auto vectors = VectorsIn<Vectors>(args.weights, args, 4);
        const Codes table = LoadCodeTable(args.encoding.codes);
        PanelRecords<Vectors> records(args);
        Prefetcher prefetcher(args);
        int64_t chunk = 0; // in bytes
        const auto *x = reinterpret_cast<const OfX *>(args.x);
        for (const OfX *end = x + args.chunks * Rows; x != end; x += Rows, chunk += kLines * kLineBytes) {
            prefetcher.AtChunk(vectors);
#pragma GCC unroll 1 // or the accumulators spill
            for (int part = 0; part < kParts; ++part) {
                Ints dots[Rows * Vectors];
#pragma GCC unroll 24
                for (int64_t i = 0; i < Rows * Vectors; ++i) {
                    dots[i] = hn::Set(IntLanes(), kAddsInHalves ? 0 : x[i / Vectors].compensation[part]);
                }
#pragma GCC unroll kUnrolledQuads
                for (int inPart = 0; inPart < kQuadsPerPart; ++inPart) {
                    if (inPart * kLines % kQuadsPerChunk < kLines) { // once for each line
                        prefetcher.AtLine(vectors, chunk + (part * kLines / kParts + inPart * kLines / kQuadsPerChunk) *
                                                               kLineBytes);
                    }
                    AddQuad<Rows>(x, vectors, chunk, part, inPart, table, dots);
                }
                Scale<Rows>(dots, x, records, part, args.encoding.offset, args.sums);
            }
            records.template NextChunk<Prefetcher>();
        }
    }

    // `dots[row × Vectors + vector] += x[row] · codes[vector]`, for one quad of a part.
    template <int64_t Rows, size_t Vectors>
    static HWY_INLINE void AddQuad(const OfX *x, const std::array<const std::byte *, Vectors> &vectors, int64_t chunk,
                                   int part, int quad, Codes table, Ints *dots)
    {
        Codes codes[Vectors];
#pragma GCC unroll 8
        for (size_t i = 0; i < Vectors; ++i) {
            codes[i] = LoadQuad<Layout>(vectors[i] + chunk, part, quad, table);
        }
#pragma GCC unroll 24
        for (size_t i = 0; i < Rows * Vectors; ++i) {
            dots[i] =
                AddQuads(dots[i], codes[i % Vectors], x[i / Vectors].quads[part * kQuadsPerChunk / kParts + quad]);
        }
    }
};

const MicroKernelSet *FindQuantisedMicroKernels(const Mki::Encoding &encoding, RegisterBlock size)
{
    return VisitIntegerLayout(encoding,
                              [&]<class Layout>() { return MicroKernelSetOf<QuantisedMicroKernelsOf<Layout>>(size); });
}

} // namespace
} // namespace AsdOps::PanelGemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::PanelGemm {

HWY_EXPORT(FindQuantisedMicroKernels);

const MicroKernelSet &QuantisedMicroKernels(const Mki::Encoding &encoding, RegisterBlock size)
{
    return *HWY_DYNAMIC_DISPATCH(FindQuantisedMicroKernels)(encoding, size);
}

} // namespace AsdOps::PanelGemm
#endif
