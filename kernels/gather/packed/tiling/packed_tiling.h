#pragma once

#include "kernels/common/value_check.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::GatherOp {

enum Input : uint8_t { X, INDICES };

inline constexpr Mki::DataErrorKind kBadIndex = {
    Mki::ErrorCode::OUT_OF_RANGE, "GatherOperation: indices[{0}] is {1}, outside {2}..{3} (the gathered axis of x)"};

/// Rows of a packed weight, which are decoded in pieces of 16.
struct PackedGatherTilingData {
    int64_t rows = 0;
    int64_t depth = 0;
    int64_t pieces = 0; ///< Of a row.
    ValueCheck indices = {};
    FlatView yRows = {};
    int64_t yStride = 0;
    WorkSplit split = {};    ///< Of the indices.
    LaunchShape launch = {}; ///< A thread takes one piece.

    /// Writes one piece of y's row for the index at `position`. A bad index gives zeros.
    MKI_HOST_DEVICE void GatherPiece(const Quant::AnyPackedWeight &x, const void *indexData, float *y, int64_t position,
                                     int64_t number) const
    {
        const int64_t index = indices.Read(indexData, position);
        const int64_t term = number * Quant::Piece::kTerms;
        const Quant::Piece piece =
            indices.Allows(index) ? x.ReadPiece(index < 0 ? index + rows : index, term) : Quant::Piece{};
        float *to = y + yRows.Offset(position);
        MKI_UNROLL
        for (int i = 0; i < Quant::Piece::kTerms; ++i) {
            if (term + i < depth) {
                to[(term + i) * yStride] = piece.Weight(i);
            }
        }
    }
};
MKI_FIELDS(PackedGatherTilingData, rows, depth, pieces, indices, yRows, yStride, split, launch);

Mki::Status PackedGatherTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status PackedGatherOnCpu(const Mki::KernelArgs &args);
Mki::Status PackedGatherOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::GatherOp
