// The register tiles for quantised weights. A chunk is added exactly, in integers, and then scaled.
#include <cstring>

#include "kernels/linear/panels/cpu/tiles.h"

// Also compiled for the AVX-512 that has dot products of bytes.
#define MKI_EXTRA_TARGET HWY_AVX3_DL
#include "kernels/common/cpu/extra_target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear/panels/cpu/quantised_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear/panels/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::LinearOp::HWY_NAMESPACE {
namespace {

using IntLanes = hn::RebindToSigned<FloatLanes>;
using Ints = hn::Vec<IntLanes>;
using HalfLanes = hn::Repartition<int16_t, FloatLanes>;
using CodeLanes = hn::Repartition<uint8_t, FloatLanes>;

constexpr int64_t kQuads = Mki::PackedLayout::kQuantisedChunk / 4;

// In a loop, GCC keeps two copies of each dot product, and spills them.
constexpr int kUnrolledLines = HWY_TARGET <= HWY_AVX3_DL ? kQuads : 1;

struct ChunkOfX {
    int32_t quads[kQuads]; // of signed bytes
    int32_t start;         // of a sum: it takes away what the codes' zero adds
    float scale;
};

template <class T> HWY_INLINE void Quantise(const RunOfX &run, int64_t first, int zero, ChunkOfX &to)
{
    constexpr int64_t kVectors = 4 * kQuads / kFloatLanes;
    const FloatLanes d;
    const IntLanes ints;
    FloatVector values[kVectors];
    Ints largest = hn::Zero(ints); // as bits, in which NaN is above everything
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVectors; ++i) {
        values[i] = LoadTerms<T>(run, first + i * kFloatLanes);
        largest = hn::Max(largest, hn::BitCast(ints, hn::Abs(values[i])));
    }
    const auto magnitude = std::bit_cast<float>(hn::ReduceMax(ints, largest));
    const float scale = std::max(magnitude * (1.0F / Int8::kMax), Int8::kLeastScale);
    const FloatVector inverse = hn::Set(d, 1 / scale);
    Ints total = hn::Zero(ints);
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVectors; ++i) {
        const hn::Rebind<int8_t, FloatLanes> bytes;
        const Ints steps = hn::NearestInt(hn::Mul(values[i], inverse));
        hn::StoreU(hn::DemoteTo(bytes, steps), bytes, reinterpret_cast<int8_t *>(to.quads) + i * kFloatLanes);
        total = hn::Add(total, steps);
    }
    to.start = hn::GetLane(hn::Mul(hn::SumOfLanes(ints, total), hn::Set(ints, -zero)));
    to.scale = scale + magnitude * 0; // NaN for an infinity
}

template <class Held> struct QuantisedTilesOf {
    // Without dot products, the instructions that stand in for them need registers too.
    static constexpr int64_t kTallRows = kHasManyRegisters ? 12 : 4;
    static constexpr int64_t kTallVectors = 2;
    static constexpr int64_t kChunk = kTermsPerChunk<Held>;
    static constexpr int64_t kChunkBytesOfX = sizeof(ChunkOfX);
    static constexpr int64_t kQuadsPerLine = kTermsPerLine<Held> / 4;
    // With no dot products, x86 can still add a chunk of 4-bit codes in 16 bits, where it reaches 16 × 15 × 127.
    static constexpr bool kAddsInHalves = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL &&Held::kBits == 4;

    static void LayOut(const RunOfX &run)
    {
        Mki::VisitDtype<Mki::kFloatDtypes>(run.dtype, [run]<class T>() HWY_ATTR {
            for (int64_t chunk = 0; chunk < run.chunks; ++chunk) {
                Quantise<T>(run, chunk * kChunk, Held::kZero,
                            *reinterpret_cast<ChunkOfX *>(run.to + chunk * run.chunkStride));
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
            return hn::Add(whole, hn::Set(d, x.start));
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

    // The integers take all the registers, so the sums stay in the L1 cache.
    template <int64_t Rows, int64_t Vectors> static void Multiply(const Tile &tile)
    {
        constexpr int64_t kScaleBytes = Mki::PackedLayout::kScaleBytes;
        const FloatLanes d;
        float *const sums = tile.sums;
        std::fill_n(sums, Rows * Vectors * kFloatLanes, 0.0F);
        const auto vectors = VectorsIn<Vectors>(tile.weights, tile, 4);
        const auto scales = VectorsIn<Vectors>(tile.scales, tile, kScaleBytes);
        Lookahead<Vectors, kQuads / kQuadsPerLine, Rows * kChunkBytesOfX> lookahead(tile);
        int64_t line = 0;
        int64_t group = 0; // in bytes
        int64_t chunksLeft = tile.chunksOfFirstGroup;
        const auto *x = reinterpret_cast<const ChunkOfX *>(tile.x);
        for (const ChunkOfX *end = x + tile.chunks * Rows; x != end; x += Rows) {
            Ints dots[Rows * Vectors];
#pragma GCC unroll 24
            for (int64_t i = 0; i < Rows * Vectors; ++i) {
                dots[i] = hn::Set(IntLanes(), kAddsInHalves ? 0 : x[i / Vectors].start);
            }
            lookahead.AtChunk(vectors);
#pragma GCC unroll kUnrolledLines
            for (int64_t quad = 0; quad < kQuads; quad += kQuadsPerLine, line += kLineBytes) {
                lookahead.AtLine(vectors, line);
                AddLine<Rows>(x, quad, vectors, line, dots);
            }
            decltype(lookahead)::template Fetch<Cache::SECOND>(scales, group + tile.scalePrefetchOffset);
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
                chunksLeft = tile.chunksPerGroup;
                group += Mki::PackedLayout::kPanelColumns * kScaleBytes;
            }
        }
    }
};

const TileSet *FindQuantisedTiles(Mki::TensorFormat weight, RegisterTile size)
{
    const TileSet *tiles = nullptr;
    VisitQuantised(weight, [&]<class Held>() { tiles = TileSetOf<QuantisedTilesOf<Held>>(size); });
    return tiles;
}

} // namespace
} // namespace AsdOps::LinearOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::LinearOp {

HWY_EXPORT(FindQuantisedTiles);

const TileSet &QuantisedTiles(Mki::TensorFormat weight, RegisterTile size)
{
    return *HWY_DYNAMIC_DISPATCH(FindQuantisedTiles)(weight, size);
}

} // namespace AsdOps::LinearOp
#endif
