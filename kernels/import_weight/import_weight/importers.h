#pragma once

// Importing one chunk of one row, on either device. Codes are moved four to a word.

#include <limits>

#include "kernels/import_weight/import_weight/tiling/import_weight_tiling.h"
#include "kernels/shared/quant/gguf_codec.h"

namespace AsdOps::ImportWeightOp {
using namespace Quant;

inline constexpr Mki::DataErrorKind kBadZero = {
    Mki::ErrorCode::OUT_OF_RANGE,
    "ImportWeightOperation: a zero of row {0} is {1}, outside {2}..{3} (the range of the codes)"};

struct BadZero {
    bool exists = false;
    int64_t row = 0;
    int64_t zero = 0;
    int64_t low = 0;
    int64_t high = 0;

    MKI_HOST_DEVICE Mki::DataError As(const Mki::DataErrorKind *kind) const { return {kind, {row, zero, low, high}}; }
};

/// The memory of a launch.
struct ImportOperands {
    const uint8_t *codes = nullptr;
    const void *scales = nullptr;
    const void *zeros = nullptr;
    std::byte *packed = nullptr;
    Mki::TensorDType scaleDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType zeroDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::Encoding encoding = {};

    static ImportOperands Of(const Mki::KernelArgs &args)
    {
        const Mki::LaunchParam &launch = args.launch;
        const auto dtypeOf = [&](size_t input) {
            return launch.HasInTensor(input) ? launch.GetInDesc(input).dtype : Mki::TENSOR_DTYPE_UNDEFINED;
        };
        return {args.In<uint8_t>(CODES),
                args.In(SCALES),
                args.In(ZEROS),
                args.Out(0),
                dtypeOf(SCALES),
                dtypeOf(ZEROS),
                Mki::InfoOf(launch.GetOutDesc(0).format).encoding};
    }
};

/// One row of the source, with the row of the result that it becomes.
struct ImportedRow {
    const ImportWeightTilingData &tiling;
    const ImportOperands &operands;
    WritablePackedRow to;
    int64_t expert;
    int64_t row;

    MKI_HOST_DEVICE SpacedBytes<const uint8_t> Bytes() const
    {
        return {operands.codes + tiling.codes.Offset(expert, row, 0), tiling.codes.term};
    }
};

template <class Codec> struct GgufImporter {
    MKI_HOST_DEVICE static BadZero ImportChunk(const ImportedRow &from, int64_t chunk)
    {
        Codec::ImportChunk(from.Bytes(), from.to, chunk);
        return {};
    }
};

/// The sources whose scales are an input of their own.
template <OpParam::ImportWeight::Source Kind> class TensorImporter {
public:
    MKI_HOST_DEVICE static BadZero ImportChunk(const ImportedRow &from, int64_t chunk)
    {
        const int64_t first = chunk * Mki::PackedLayout::kQuantisedChunk;
        from.to.WriteChunk(chunk, [&](int quad) { return ReadQuad(from, first + int64_t{4} * quad); });
        const int64_t chunksPerGroup = from.tiling.layout.chunksPerGroup;
        return chunk % chunksPerGroup == 0
                   ? ImportRecord(from, chunk / chunksPerGroup, first / from.tiling.termsPerScale)
                   : BadZero();
    }

private:
    using Source = OpParam::ImportWeight::Source;
    static constexpr bool kHasBytes = Kind == Source::SOURCE_INT8 || Kind == Source::SOURCE_FP8;

    // AWQ's words hold the even rows of eight in their low half, and the odd ones in their high half.
    MKI_HOST_DEVICE static int ShiftOfRow(int64_t row)
    {
        return static_cast<int>(Kind == Source::SOURCE_AWQ ? row % 8 / 2 * 4 + row % 2 * 16 : row % 8 * 4);
    }
    MKI_HOST_DEVICE static uint32_t NibblesToBytes(uint32_t four)
    {
        const uint32_t pairs = (four & 0xFF) | (four & 0xFF00) << 8;
        return (pairs | pairs << 4) & 15 * kEachByte;
    }

    // Terms past the end of the row get the code 0.
    MKI_HOST_DEVICE static uint32_t ReadQuad(const ImportedRow &from, int64_t term)
    {
        const int64_t left = from.tiling.depth - term;
        const SourceStrides &strides = from.tiling.codes;
        const auto *words = reinterpret_cast<const uint32_t *>(from.operands.codes);
        if (left <= 0) {
            return 0;
        }
        uint32_t codes = 0;
        if constexpr (kHasBytes) {
            for (int i = 0; left < 4 && i < left; ++i) {
                codes |= uint32_t{from.Bytes()[term + i]} << 8 * i;
            }
            return (left < 4 ? codes : from.Bytes().Word(term)) ^ (Kind == Source::SOURCE_INT8 ? 0x80 * kEachByte : 0);
        } else if constexpr (Kind == Source::SOURCE_AWQ) {
            for (int i = 0; i < 4 && i < left; ++i) {
                codes |= (words[strides.Offset(from.expert, from.row / 8, term + i)] >> ShiftOfRow(from.row) & 15)
                         << 8 * i;
            }
            return codes;
        } else if constexpr (IsTransposed(Kind)) {
            return NibblesToBytes(words[strides.Offset(from.expert, from.row, term / 8)] >> term % 8 * 4);
        } else {
            return NibblesToBytes(from.Bytes()[term / 2] | (left > 2 ? from.Bytes()[term / 2 + 1] << 8 : 0));
        }
    }

    MKI_HOST_DEVICE static int64_t ReadZero(const ImportedRow &from, int64_t group)
    {
        const void *zeros = from.operands.zeros;
        if constexpr (IsTransposed(Kind)) {
            const uint32_t word =
                static_cast<const uint32_t *>(zeros)[from.tiling.zeros.Offset(from.expert, from.row / 8, group)];
            return (word >> ShiftOfRow(from.row) & 15) + (Kind == Source::SOURCE_GPTQ ? 1 : 0);
        } else {
            const int64_t at = from.tiling.zeros.Offset(from.expert, from.row, group);
            switch (from.operands.zeroDtype) {
            case Mki::TENSOR_DTYPE_INT8: return static_cast<const int8_t *>(zeros)[at];
            case Mki::TENSOR_DTYPE_UINT8: return static_cast<const uint8_t *>(zeros)[at];
            case Mki::TENSOR_DTYPE_INT16: return static_cast<const int16_t *>(zeros)[at];
            case Mki::TENSOR_DTYPE_INT32: return static_cast<const int32_t *>(zeros)[at];
            default: return static_cast<const int64_t *>(zeros)[at];
            }
        }
    }

    template <class T>
    MKI_HOST_DEVICE static void ImportScale(const ImportedRow &from, int64_t group, int64_t at, bool isSpoilt)
    {
        const T scale =
            isSpoilt ? T(std::numeric_limits<float>::quiet_NaN()) : static_cast<const T *>(from.operands.scales)[at];
        from.to.Field<std::conditional_t<Kind == Source::SOURCE_FP8, float, T>>(group, 0) = scale;
    }

    MKI_HOST_DEVICE static BadZero ImportRecord(const ImportedRow &from, int64_t group, int64_t sourceGroup)
    {
        const int64_t at = from.tiling.scales.Offset(from.expert, from.row / from.tiling.rowsPerScale, sourceGroup);
        if constexpr (Kind == Source::SOURCE_MXFP4) {
            from.to.Field<uint8_t>(group, 0) = static_cast<const uint8_t *>(from.operands.scales)[at];
            return {};
        } else {
            constexpr int64_t kLow = Kind == Source::SOURCE_INT8 ? -128 : 0;
            constexpr int64_t kHigh = Kind == Source::SOURCE_INT8 ? 127 : Kind == Source::SOURCE_GPTQ ? 16 : 15;
            const int64_t zero = from.operands.zeros != nullptr ? ReadZero(from, sourceGroup) : 0;
            const bool isBad = zero < kLow || zero > kHigh;
            if (from.operands.zeros != nullptr) {
                from.to.Field<uint8_t>(group, from.to.encoding.OffsetAt()) = isBad ? 0 : zero - kLow;
            }
            switch (from.operands.scaleDtype) {
            case Mki::TENSOR_DTYPE_FLOAT: ImportScale<float>(from, group, at, isBad); break;
            case Mki::TENSOR_DTYPE_FLOAT16: ImportScale<Mki::fp16_t>(from, group, at, isBad); break;
            default: ImportScale<Mki::bf16_t>(from, group, at, isBad);
            }
            return {isBad, from.row, zero, kLow, kHigh};
        }
    }
};

/// Calls `visit.operator()<Importer>()` for the source of a valid call.
template <class Visit> void VisitImporter(const Mki::LaunchParam &launch, const Visit &visit)
{
    using enum OpParam::ImportWeight::Source;
    if (!launch.HasInTensor(SCALES)) {
        VisitGguf(launch.GetOutDesc(0).format,
                  [&]<class Codec>() { visit.template operator()<GgufImporter<Codec>>(); });
        return;
    }
    switch (launch.GetParam<OpParam::ImportWeight>().source) {
    case SOURCE_INT8: return visit.template operator()<TensorImporter<SOURCE_INT8>>();
    case SOURCE_INT4: return visit.template operator()<TensorImporter<SOURCE_INT4>>();
    case SOURCE_FP8: return visit.template operator()<TensorImporter<SOURCE_FP8>>();
    case SOURCE_GPTQ: return visit.template operator()<TensorImporter<SOURCE_GPTQ>>();
    case SOURCE_GPTQ_V2: return visit.template operator()<TensorImporter<SOURCE_GPTQ_V2>>();
    case SOURCE_AWQ: return visit.template operator()<TensorImporter<SOURCE_AWQ>>();
    default: return visit.template operator()<TensorImporter<SOURCE_MXFP4>>();
    }
}

/// Zeroes a row's share of a chunk that is padding, and with a group's first chunk its record.
MKI_HOST_DEVICE inline void ClearChunk(const WritablePackedRow &row, int64_t chunk)
{
    row.WriteChunk(chunk, [](int /*quad*/) { return 0U; });
    if (const int64_t group = chunk / row.layout.chunksPerGroup; chunk % row.layout.chunksPerGroup == 0) {
        const Mki::Encoding &encoding = row.encoding;
        for (int at = 0; at < encoding.RecordBytes(); ++at) {
            const int start = at < encoding.OffsetAt() ? 0 : at < encoding.SubScalesAt() ? encoding.OffsetAt() : at;
            const int width = at < encoding.OffsetAt()      ? encoding.ScaleBytes()
                              : at < encoding.SubScalesAt() ? encoding.OffsetBytes()
                                                            : 1;
            (&row.Field<uint8_t>(group, start))[row.inPanel * (width - 1) + at - start] = 0;
        }
    }
}

/// Writes one row's share of a chunk of a panel. It returns the zero that was out of range, if there was one.
template <class Importer>
MKI_HOST_DEVICE BadZero ImportChunk(const ImportWeightTilingData &tiling, const ImportOperands &operands,
                                    int64_t expert, int64_t row, int64_t chunk)
{
    const Mki::PackedLayout &layout = tiling.layout;
    const WritablePackedRow to = RowOf(operands.packed + expert * layout.MatrixBytes(), layout, operands.encoding, row);
    if (chunk == 0) { // the records need not fill their last cache line
        const int64_t used = layout.chunks * layout.chunkBytes + CeilDiv(layout.chunks, layout.chunksPerGroup) *
                                                                     WritablePackedRow::kRows *
                                                                     to.encoding.RecordBytes();
        for (int64_t at = used + to.inPanel; at < layout.panelBytes; at += WritablePackedRow::kRows) {
            to.panel[at] = std::byte{0};
        }
    }
    if (row >= tiling.rows) {
        ClearChunk(to, chunk);
        return {};
    }
    return Importer::ImportChunk({tiling, operands, to, expert, row}, chunk);
}

} // namespace AsdOps::ImportWeightOp
