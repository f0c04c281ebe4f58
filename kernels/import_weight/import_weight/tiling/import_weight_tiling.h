#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/import_weight/source_shape.h"
#include "mki/formats/packed_layout.h"

namespace AsdOps::ImportWeightOp {

/// The strides of an input, in its elements. A transposed source's are given as if it were not.
struct SourceStrides {
    int64_t expert = 0;
    int64_t row = 0;
    int64_t term = 0;

    MKI_HOST_DEVICE int64_t Offset(int64_t atExpert, int64_t atRow, int64_t atTerm) const
    {
        return atExpert * expert + atRow * row + atTerm * term;
    }
};
MKI_FIELDS(SourceStrides, expert, row, term);

struct ImportWeightTilingData {
    int64_t rows = 0; ///< Of one expert.
    int64_t depth = 0;
    int64_t panels = 0; ///< Of all experts.
    int64_t termsPerScale = 0;
    int64_t rowsPerScale = 0;
    Mki::PackedLayout layout = {};
    SourceStrides codes = {};
    SourceStrides scales = {};
    SourceStrides zeros = {};

    WorkSplit split = {};    ///< Of the panels.
    LaunchShape launch = {}; ///< A thread takes one chunk of one row.
};
MKI_FIELDS(ImportWeightTilingData, rows, depth, panels, termsPerScale, rowsPerScale, layout, codes, scales, zeros,
           split, launch);

Mki::Status ImportWeightTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status ImportWeightOnCpu(const Mki::KernelArgs &args);
Mki::Status ImportWeightOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::ImportWeightOp
