#pragma once

// Moving blocks between the rows of a GGUF tensor and a packed weight, on either device.

#include <cstring>
#include <tuple>

#include "kernels/shared/quant/formats.h"
#include "kernels/shared/quant/formats/gguf_flat.h"
#include "kernels/shared/quant/formats/gguf_two_level.h"
#include "kernels/shared/quant/packed_matrix.h"

namespace AsdOps::Quant {

using GgufFormats = std::tuple<GgufQ8, GgufQ4<Mki::TENSOR_FORMAT_Q4_0, 2>, GgufQ4<Mki::TENSOR_FORMAT_Q4_1, 4>,
                               GgufQ5<Mki::TENSOR_FORMAT_Q5_0, 2>, GgufQ5<Mki::TENSOR_FORMAT_Q5_1, 4>,
                               GgufQ4K<Mki::TENSOR_FORMAT_Q4_K, 0>, GgufQ4K<Mki::TENSOR_FORMAT_Q5_K, 1>, GgufQ6K,
                               GgufQ4<Mki::TENSOR_FORMAT_IQ4_NL, 2>, GgufIq4Xs, GgufQ4<Mki::TENSOR_FORMAT_MXFP4, 1>>;

/// Bytes that lie `stride` apart.
template <class Byte> struct SpacedBytes {
    Byte *first;
    int64_t stride = 1;

    MKI_HOST_DEVICE Byte &operator[](int64_t i) const { return first[i * stride]; }
    MKI_HOST_DEVICE SpacedBytes From(int64_t i) const { return {first + i * stride, stride}; }
    /// Four of them, with the first in the low byte.
    MKI_HOST_DEVICE uint32_t Word(int64_t i) const
    {
        uint32_t word = 0;
        if (stride == 1) {
            memcpy(&word, first + i, sizeof(word));
            return word;
        }
        for (int next = 0; next < 4; ++next) {
            word |= uint32_t{(*this)[i + next]} << 8 * next;
        }
        return word;
    }
};

template <class Traits> class GgufCodec {
public:
    static constexpr Mki::Encoding kEncoding = Mki::InfoOf(Traits::kFormat).encoding;
    static constexpr int kChunks = Mki::InfoOf(Traits::kFormat).gguf.weights / Mki::PackedLayout::kQuantisedChunk;
    static constexpr int kBlockBytes = Mki::InfoOf(Traits::kFormat).gguf.bytes;

    /// Writes one chunk of a row, and with a block's first chunk also its scales.
    MKI_HOST_DEVICE static void ImportChunk(SpacedBytes<const uint8_t> source, WritablePackedRow row, int64_t chunk)
    {
        constexpr Mki::Encoding kKnown = kEncoding; // so that the compiler drops the branches for other formats
        row.encoding = kKnown;
        const int64_t group = chunk / kChunks;
        const auto inBlock = static_cast<int>(chunk % kChunks);
        const SpacedBytes<const uint8_t> block = source.From(group * kBlockBytes);
        row.WriteChunk(chunk, [&](int quad) {
            const SplitBits place = Traits::Quad(inBlock, quad);
            return (ReadQuad(block, place.low) | ReadQuad(block, place.high) << place.low.count % 8) ^
                   Traits::kCodeFlip;
        });
        if (inBlock == 0) {
            ForEachField(row, group, [&](auto &field, SplitBits place, int zero) {
                field = static_cast<std::remove_reference_t<decltype(field)>>(
                    (Read(block, place.low) | Read(block, place.high) << place.low.count) - zero);
            });
        }
    }

    MKI_HOST_DEVICE static void ExportBlock(const PackedRow &row, SpacedBytes<uint8_t> target, int64_t group)
    {
        const SpacedBytes<uint8_t> block = target.From(group * kBlockBytes);
        for (int i = 0; i < kBlockBytes; ++i) {
            block[i] = 0;
        }
        for (int i = 0; i < kChunks * kQuadsPerChunk; ++i) {
            const uint32_t codes =
                row.ReadQuad(group * kChunks + i / kQuadsPerChunk, i % kQuadsPerChunk) ^ Traits::kCodeFlip;
            const SplitBits place = Traits::Quad(i / kQuadsPerChunk, i % kQuadsPerChunk);
            for (int next = 0; next < 4; ++next) {
                Write(block, {OfCode(place.low, next), OfCode(place.high, next)}, codes >> 8 * next & 0xFF);
            }
        }
        ForEachField(row, group, [&](auto field, SplitBits place, int zero) { Write(block, place, field + zero); });
    }

private:
    // Calls `visit(field, place, zero)` for each field of a group's record. The block holds the field plus `zero`.
    template <class Row, class Visit>
    MKI_HOST_DEVICE static void ForEachField(const Row &row, int64_t group, const Visit &visit)
    {
        constexpr Mki::Encoding kKnown = kEncoding;
        const auto halfAt = [](int byte) { return SplitBits{{byte, 0, 8}, {byte + 1, 0, 8}}; };
        if constexpr (kKnown.ScaleBytes() == 1) {
            visit(row.template Field<uint8_t>(group, 0), {{Traits::kScaleAt, 0, 8}}, 0);
        } else {
            visit(row.template Field<uint16_t>(group, 0), halfAt(Traits::kScaleAt), 0);
        }
        if constexpr (kKnown.HasMinimum()) {
            visit(row.template Field<uint16_t>(group, kKnown.OffsetAt()), halfAt(Traits::kMinimumAt), 0);
        }
        for (int i = 0; i < kKnown.subScales; ++i) {
            visit(row.template Field<uint8_t>(group, kKnown.SubScalesAt() + i), Traits::SubScale(i),
                  Traits::kSubScaleZero);
            if constexpr (kKnown.HasMinimum()) {
                visit(row.template Field<uint8_t>(group, kKnown.SubMinimumsAt() + i), Traits::SubMinimum(i), 0);
            }
        }
    }

    MKI_HOST_DEVICE static uint32_t MaskOf(Bits bits) { return (1U << bits.count) - 1; }
    MKI_HOST_DEVICE static Bits OfCode(Bits quad, int i)
    {
        return quad.isDense ? Bits{quad.byte, quad.shift + i, 1} : Bits{quad.byte + i, quad.shift, quad.count};
    }
    MKI_HOST_DEVICE static uint32_t Read(SpacedBytes<const uint8_t> block, Bits bits)
    {
        return block[bits.byte] >> bits.shift & MaskOf(bits);
    }

    MKI_HOST_DEVICE static uint32_t ReadQuad(SpacedBytes<const uint8_t> block, Bits bits)
    {
        if (bits.isDense) { // the product puts bit i at bit 8 · i
            return Read(block, {bits.byte, bits.shift, 4}) * 0x00204081 & kEachByte;
        }
        return bits.count == 0 ? 0 : block.Word(bits.byte) >> bits.shift & MaskOf(bits) * kEachByte;
    }

    MKI_HOST_DEVICE static void Write(SpacedBytes<uint8_t> block, SplitBits place, uint32_t value)
    {
        block[place.low.byte] |= (value & MaskOf(place.low)) << place.low.shift;
        block[place.high.byte] |= (value >> place.low.count & MaskOf(place.high)) << place.high.shift;
    }
};

/// Calls `visit.operator()<Codec>()` for a GGUF format, and says whether it was one.
template <class Visit> constexpr bool VisitGguf(Mki::TensorFormat format, const Visit &visit)
{
    return VisitAmong<GgufFormats>(format, [&]<class Traits>() { visit.template operator()<GgufCodec<Traits>>(); });
}

} // namespace AsdOps::Quant
