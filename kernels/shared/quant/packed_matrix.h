#pragma once

// Reading and writing a quantised weight of any format, one row at a time, on either device.
//
// A chunk is 32 terms of the 16 rows of a panel. Four neighbouring codes of a row are a quad. Each cache line of a
// chunk has 4 bytes of every row:
//
// | Bits | Lines of a chunk |
// |---|---|
// | 8 | Line q has quad q |
// | 4 | Line l has quad 2l in the low halves of its bytes, and quad 2l + 1 in the high halves |
// | 5 | As for 4 bits, and line 4 has the top bit of quad q at bit q of each byte |
// | 6 | As for 4 bits, and line 4 + q / 4 has the top bits of quad q at bit 2 · (q % 4) of each byte |
//
// float8 lies term by term instead, with 16 bytes for each. After all chunks come the groups' records, in which each
// field is an array of 16 rows.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "mki/formats/packed_layout.h"

namespace AsdOps::Quant {

inline constexpr int kQuadsPerChunk = Mki::PackedLayout::kQuantisedChunk / 4;
inline constexpr int kTwoLevelGroup = 256; ///< The weights of a group that has sub-scales.
inline constexpr uint32_t kEachByte = 0x01010101;

/// The 16 values of a code table, each plus 128, from the low byte of the first word on.
struct CodeTable {
    uint64_t low = 0;
    uint64_t high = 0;

    MKI_HOST_DEVICE static constexpr CodeTable Of(Mki::CodeKind kind)
    {
        // IQ4_NL: −127 −104 −83 −65 −49 −35 −22 −10 1 13 25 38 53 69 89 113. FP4: 0 1 2 3 4 6 8 12, and their
        // negatives.
        return kind == Mki::CodeKind::IQ4_TABLE ? CodeTable{0x766A5D4F3F2D1801, 0xF1D9C5B5A6998D81}
                                                : CodeTable{0x8C88868483828180, 0x74787A7C7D7E7F80};
    }
    MKI_HOST_DEVICE constexpr int operator[](uint32_t code) const
    {
        return static_cast<int>((code < 8 ? low : high) >> code % 8 * 8 & 0xFF);
    }
};

/// 2 to the power of `exponent` − 128.
MKI_HOST_DEVICE constexpr float FromE8M0(uint32_t exponent)
{
    return std::bit_cast<float>(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23);
}

/// Sixteen neighbouring weights of a row, which are `values × scale − offset`. All values are exact in any float dtype.
struct Piece {
    static constexpr int kTerms = 16;

    float values[kTerms];
    float scale;
    float offset;

    MKI_HOST_DEVICE float Weight(int i) const { return values[i] * scale - offset; }

    /// The same weights with that scale and no offset. Their values are then no longer exact in 16 bits.
    MKI_HOST_DEVICE Piece InUnitsOf(float unit) const
    {
        Piece piece = {.values = {}, .scale = unit, .offset = 0};
        const float inverse = 1 / unit;
        MKI_UNROLL
        for (int i = 0; i < kTerms; ++i) {
            piece.values[i] = Weight(i) * inverse;
        }
        return piece;
    }
};

/// One row of a panel. `Byte` is const unless the row is written.
template <class Byte> struct BasicPackedRow {
    static constexpr int64_t kRows = Mki::PackedLayout::kPanelColumns;
    static constexpr int64_t kLineBytes = Mki::PackedLayout::kLineBytes;
    template <class T> using Like = std::conditional_t<std::is_const_v<Byte>, const T, T>;

    Byte *panel;
    int64_t inPanel;
    const Mki::PackedLayout &layout;
    Mki::Encoding encoding;

    /// The field that starts `at` bytes into the row's record of a group.
    template <class T> MKI_HOST_DEVICE Like<T> &Field(int64_t group, int at) const
    {
        Byte *record = panel + layout.chunks * layout.chunkBytes + group * kRows * encoding.RecordBytes();
        return reinterpret_cast<Like<T> *>(record + at * kRows)[inPanel];
    }

    /// The codes of a quad, one in each byte.
    MKI_HOST_DEVICE uint32_t ReadQuad(int64_t chunk, int quad) const
    {
        if (encoding.codes == Mki::CodeKind::FLOAT8) {
            uint32_t codes = 0;
            for (int i = 0; i < 4; ++i) {
                codes |= static_cast<uint32_t>(Float8At(chunk, 4 * quad + i)) << 8 * i;
            }
            return codes;
        }
        if (encoding.codeBits == 8) {
            return Word(chunk, quad);
        }
        const uint32_t low = Word(chunk, quad / 2) >> quad % 2 * 4 & 15 * kEachByte;
        if (encoding.codeBits == 4) {
            return low;
        }
        return low | (encoding.codeBits == 5 ? Word(chunk, 4) >> quad & kEachByte
                                             : Word(chunk, 4 + quad / 4) >> quad % 4 * 2 & 3 * kEachByte)
                         << 4;
    }

    /// `quadAt(q)` gives the codes of quad q, one in each byte.
    template <class QuadAt> MKI_HOST_DEVICE void WriteChunk(int64_t chunk, const QuadAt &quadAt) const
    {
        uint32_t tops = 0;
        for (int line = 0; line < kQuadsPerChunk / 2; ++line) {
            const uint32_t even = quadAt(2 * line);
            const uint32_t odd = quadAt(2 * line + 1);
            if (encoding.codes == Mki::CodeKind::FLOAT8) {
                for (int i = 0; i < 8; ++i) {
                    Float8At(chunk, 8 * line + i) = static_cast<uint8_t>((i < 4 ? even : odd) >> i % 4 * 8);
                }
            } else if (encoding.codeBits == 8) {
                Word(chunk, 2 * line) = even;
                Word(chunk, 2 * line + 1) = odd;
            } else {
                Word(chunk, line) = (even & 15 * kEachByte) | (odd & 15 * kEachByte) << 4;
                const int topBits = encoding.codeBits - 4;
                const uint32_t pair = (even >> 4 & 3 * kEachByte) | (odd >> 4 & 3 * kEachByte) << topBits;
                tops |= pair << 2 * line * topBits % 8;
                if (topBits != 0 && 2 * (line + 1) * topBits % 8 == 0) {
                    Word(chunk, 4 + line * topBits / 4) = tops;
                    tops = 0;
                }
            }
        }
    }

    /// The scale and the offset of the piece that starts at `term`. Its values are left zero.
    MKI_HOST_DEVICE Piece ReadScales(int64_t term) const { return ReadScales(GroupOf(term), term); }
    MKI_HOST_DEVICE Piece ReadScales(int64_t group, int64_t term) const
    {
        Piece piece = {.values = {}, .scale = ReadScale(group), .offset = 0};
        const int subGroup = static_cast<int>(term % kTwoLevelGroup) * encoding.subScales / kTwoLevelGroup;
        if (encoding.subScales != 0) {
            piece.scale *= static_cast<float>(Field<int8_t>(group, encoding.SubScalesAt() + subGroup));
        }
        if (encoding.HasMinimum()) {
            const bool isScaled = encoding.offset == Mki::OffsetKind::SCALED_MINIMUM;
            piece.offset =
                Field<Mki::fp16_t>(group, encoding.OffsetAt()) *
                (isScaled ? static_cast<float>(Field<int8_t>(group, encoding.SubMinimumsAt() + subGroup)) : -1.0F);
        }
        return piece;
    }

    MKI_HOST_DEVICE int ReadZeroPoint(int64_t group) const
    {
        return encoding.offset == Mki::OffsetKind::ZERO_POINT ? Field<uint8_t>(group, encoding.OffsetAt())
                                                              : encoding.zeroPoint;
    }

    /// The number that the scale multiplies.
    MKI_HOST_DEVICE float ValueOf(uint32_t code, int zeroPoint) const
    {
        if (encoding.codes == Mki::CodeKind::FLOAT8) {
            return static_cast<float>(std::bit_cast<Mki::fp8_e4m3_t>(static_cast<uint8_t>(code)));
        }
        // As the low digits of 2^23, an integer needs no conversion, which is slow on a GPU.
        const uint32_t value = encoding.HasTable() ? CodeTable::Of(encoding.codes)[code] : code;
        return std::bit_cast<float>(0x4B000000 | value) - static_cast<float>((1 << 23) + zeroPoint);
    }

    /// `term` is a multiple of 16. The padding of the row may be read too.
    MKI_HOST_DEVICE Piece ReadPiece(int64_t term) const
    {
        Piece piece = ReadScales(term);
        const int zeroPoint = ReadZeroPoint(GroupOf(term));
        MKI_UNROLL
        for (int quad = 0; quad < Piece::kTerms / 4; ++quad) {
            const uint32_t codes =
                ReadQuad(term / Mki::PackedLayout::kQuantisedChunk, static_cast<int>(term / 4 % kQuadsPerChunk) + quad);
            MKI_UNROLL
            for (int i = 0; i < 4; ++i) {
                piece.values[4 * quad + i] = ValueOf(codes >> 8 * i & 0xFF, zeroPoint);
            }
        }
        return piece;
    }

private:
    MKI_HOST_DEVICE Like<uint32_t> &Word(int64_t chunk, int line) const
    {
        return reinterpret_cast<Like<uint32_t> *>(panel + chunk * layout.chunkBytes + line * kLineBytes)[inPanel];
    }
    MKI_HOST_DEVICE Like<uint8_t> &Float8At(int64_t chunk, int term) const
    {
        return reinterpret_cast<Like<uint8_t> *>(panel + chunk * layout.chunkBytes + term * kRows)[inPanel];
    }
    MKI_HOST_DEVICE int64_t GroupOf(int64_t term) const
    {
        const int64_t chunk = term / Mki::PackedLayout::kQuantisedChunk;
        return layout.chunksPerGroup == 1   ? chunk
               : layout.chunksPerGroup == 8 ? chunk / 8
                                            : chunk / layout.chunksPerGroup; // a division is slow
    }
    MKI_HOST_DEVICE float ReadScale(int64_t group) const
    {
        switch (encoding.scale) {
        case Mki::ScaleKind::BF16: return Field<Mki::bf16_t>(group, 0);
        case Mki::ScaleKind::F16: return Field<Mki::fp16_t>(group, 0);
        case Mki::ScaleKind::F32: return Field<float>(group, 0);
        case Mki::ScaleKind::E8M0: break;
        }
        return FromE8M0(Field<uint8_t>(group, 0));
    }
};

using PackedRow = BasicPackedRow<const std::byte>;
using WritablePackedRow = BasicPackedRow<std::byte>;

/// A row of the weight at `data`. The rows of all experts are numbered through, with the padding of their panels.
template <class Byte>
MKI_HOST_DEVICE BasicPackedRow<Byte> RowOf(Byte *data, const Mki::PackedLayout &layout, Mki::Encoding encoding,
                                           int64_t row)
{
    constexpr int64_t kRows = Mki::PackedLayout::kPanelColumns;
    return {data + row / kRows * layout.panelBytes, row % kRows, layout, encoding};
}

} // namespace AsdOps::Quant
