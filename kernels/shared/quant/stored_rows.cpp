#include "kernels/shared/quant/stored_rows.h"

#include <algorithm>
#include <cmath>

#include "kernels/common/extents.h"
#include "kernels/shared/quant/gguf_codec.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::Quant {
using namespace Mki;
namespace {

constexpr int64_t kChunkTerms = PackedLayout::kQuantisedChunk;

int64_t GroupsOf(const TensorDesc &packed) { return CeilDiv(packed.dims.back(), packed.groupSize); }

// Calls `visit(row, index)` for each row of each expert.
template <class Visit> void ForEachRow(const Tensor &packed, const Visit &visit)
{
    const PackedLayout layout = PackedLayout::Of(packed.desc);
    const int64_t rows = packed.desc.dims[packed.desc.Rank() - 2];
    for (int64_t i = 0; layout.chunks != 0 && i < PackedLayout::ExpertsOf(packed.desc) * rows; ++i) {
        visit(RowOf(static_cast<std::byte *>(packed.data), layout, InfoOf(packed.desc.format).encoding,
                    PaddedRow(layout, rows, i)),
              i);
    }
}

// Calls `visit(byte)` for each byte of a row's records, in the stored order. The format has no sub-scales.
template <class Visit> void ForEachRecordByte(const WritablePackedRow &row, int64_t groups, const Visit &visit)
{
    const int width = row.encoding.ScaleBytes();
    for (int64_t group = 0; group < groups; ++group) {
        uint8_t *scale = &row.Field<uint8_t>(group, 0) + row.inPanel * (width - 1);
        std::for_each_n(scale, width, visit);
        std::for_each_n(&row.Field<uint8_t>(group, row.encoding.OffsetAt()), row.encoding.OffsetBytes(), visit);
    }
}

// Keeps the sign and the fraction.
template <class T> void SetExponent(T &number, int exponent)
{
    constexpr int kFractionBits = std::is_same_v<T, float> ? 23 : std::is_same_v<T, fp16_t> ? 10 : 7;
    using Word = std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>;
    constexpr Word kKept = (1U << (8 * sizeof(T) - 1)) | ((1U << kFractionBits) - 1);
    number = std::bit_cast<T>(
        static_cast<Word>((std::bit_cast<Word>(number) & kKept) | std::bit_cast<Word>(T(std::ldexp(1.0F, exponent)))));
}

void TameRecord(const WritablePackedRow &row, int64_t group)
{
    const Encoding &encoding = row.encoding;
    const int ofSubScales = encoding.subScales != 0 ? 6 : 0;
    const int exponent = -(encoding.codes == CodeKind::IQ4_TABLE ? 8 : encoding.codeBits) - ofSubScales;
    switch (encoding.scale) {
    case ScaleKind::BF16: SetExponent(row.Field<bf16_t>(group, 0), exponent); break;
    case ScaleKind::F16: SetExponent(row.Field<fp16_t>(group, 0), exponent); break;
    case ScaleKind::F32: SetExponent(row.Field<float>(group, 0), exponent); break;
    case ScaleKind::E8M0: row.Field<uint8_t>(group, 0) = 128 + exponent - row.Field<uint8_t>(group, 0) % 3; break;
    }
    if (encoding.HasMinimum()) {
        SetExponent(row.Field<fp16_t>(group, encoding.OffsetAt()), -1 - ofSubScales);
    } else if (encoding.offset == OffsetKind::ZERO_POINT) {
        row.Field<uint8_t>(group, encoding.OffsetAt()) &= (1 << encoding.codeBits) - 1;
    }
}

} // namespace

TensorDesc StoredDesc(const TensorDesc &packed)
{
    const FormatInfo &info = InfoOf(packed.format);
    TensorDesc stored = {.dtype = TENSOR_DTYPE_UINT8, .dims = packed.dims};
    stored.dims.back() = info.IsGguf() ? GroupsOf(packed) * info.gguf.bytes
                                       : GroupsOf(packed) * info.encoding.RecordBytes() + packed.dims.back();
    return stored;
}

void StoreRows(const Tensor &packed, uint8_t *stored)
{
    const int64_t rowBytes = StoredDesc(packed.desc).dims.back();
    const int64_t groups = GroupsOf(packed.desc);
    ForEachRow(packed, [&](const WritablePackedRow &row, int64_t index) {
        uint8_t *to = stored + index * rowBytes;
        const bool isGguf = VisitGguf(packed.desc.format, [&]<class Codec>() {
            for (int64_t group = 0; group < groups; ++group) {
                Codec::ExportBlock({row.panel, row.inPanel, row.layout, row.encoding}, {to}, group);
            }
        });
        if (!isGguf) {
            ForEachRecordByte(row, groups, [&](uint8_t byte) { *to++ = byte; });
            for (int64_t term = 0; term < packed.desc.dims.back(); ++term) {
                *to++ = static_cast<uint8_t>(row.ReadQuad(term / kChunkTerms, term % kChunkTerms / 4) >> term % 4 * 8);
            }
        }
    });
}

void LoadRows(const uint8_t *stored, const Tensor &packed)
{
    const int64_t rowBytes = StoredDesc(packed.desc).dims.back();
    const int64_t depth = packed.desc.dims.back();
    std::fill_n(static_cast<std::byte *>(packed.data), packed.desc.ByteSize(), std::byte{0});
    ForEachRow(packed, [&](const WritablePackedRow &row, int64_t index) {
        const uint8_t *from = stored + index * rowBytes;
        const bool isGguf = VisitGguf(packed.desc.format, [&]<class Codec>() {
            for (int64_t chunk = 0; chunk < row.layout.chunks; ++chunk) {
                Codec::ImportChunk({from}, row, chunk);
            }
        });
        if (isGguf) {
            return;
        }
        ForEachRecordByte(row, GroupsOf(packed.desc), [&](uint8_t &byte) { byte = *from++; });
        for (int64_t chunk = 0; chunk < row.layout.chunks; ++chunk) {
            row.WriteChunk(chunk, [&](int quad) {
                const int64_t term = std::min(chunk * kChunkTerms + int64_t{4} * quad, depth);
                uint32_t codes = 0;
                std::memcpy(&codes, from + term, std::min<int64_t>(4, depth - term));
                return codes;
            });
        }
    });
}

void TameRandomWeight(const Tensor &packed)
{
    ForEachRow(packed, [&](const WritablePackedRow &row, int64_t /*index*/) {
        for (int64_t group = 0; group < GroupsOf(packed.desc); ++group) {
            TameRecord(row, group);
        }
        for (int64_t chunk = 0; row.encoding.codes == CodeKind::FLOAT8 && chunk < row.layout.chunks; ++chunk) {
            row.WriteChunk(chunk, [&](int quad) { // a code of all ones is NaN, and so loses its lowest bit
                const uint32_t codes = row.ReadQuad(chunk, quad);
                return codes ^ (((codes & 0x7F * kEachByte) + kEachByte) >> 7 & kEachByte);
            });
        }
    });
}

} // namespace AsdOps::Quant
