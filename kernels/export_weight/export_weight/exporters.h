#pragma once

// Exporting one block of one row, on either device.

#include "kernels/export_weight/export_weight/tiling/export_weight_tiling.h"
#include "kernels/shared/quant/gguf_codec.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::ExportWeightOp {
using namespace Quant;

template <class Codec> struct GgufExporter {
    MKI_HOST_DEVICE static void Export(const ExportWeightTilingData &tiling, const AnyPackedWeight &weight, void *codes,
                                       int64_t row, int64_t block)
    {
        Codec::ExportBlock(
            RowOf(weight.data, weight.layout, weight.encoding, PaddedRow(weight.layout, tiling.rows, row)),
            {static_cast<uint8_t *>(codes) + tiling.outRows.Offset(row), tiling.outStride}, block);
    }
};

template <class T> struct FloatExporter {
    MKI_HOST_DEVICE static void Export(const ExportWeightTilingData &tiling, const AnyPackedWeight &weight, void *codes,
                                       int64_t row, int64_t block)
    {
        const int64_t term = block * Piece::kTerms;
        const Piece piece = ReadFloatPiece<T>(weight.data, weight.layout, weight.kind,
                                              PaddedRow(weight.layout, tiling.rows, row), term);
        T *to = static_cast<T *>(codes) + tiling.outRows.Offset(row);
        MKI_UNROLL
        for (int i = 0; i < Piece::kTerms; ++i) {
            if (term + i < tiling.depth) {
                to[(term + i) * tiling.outStride] = T(piece.values[i]);
            }
        }
    }
};

/// Calls `visit.operator()<Exporter>()` for a weight that can be exported.
template <class Visit> void VisitExporter(const Mki::TensorDesc &packed, const Visit &visit)
{
    if (!VisitGguf(packed.format, [&]<class Codec>() { visit.template operator()<GgufExporter<Codec>>(); })) {
        Mki::VisitDtype<Mki::kFloatDtypes>(packed.dtype,
                                           [&]<class T>() { visit.template operator()<FloatExporter<T>>(); });
    }
}

} // namespace AsdOps::ExportWeightOp
