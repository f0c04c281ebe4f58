#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"

namespace AsdOps::ExportWeightOp {

enum Input : uint8_t { PACKED };

struct ExportWeightTilingData {
    int64_t rows = 0;    ///< Of one expert.
    int64_t allRows = 0; ///< Of all experts.
    int64_t depth = 0;
    int64_t blocks = 0; ///< Of a row. Floats are taken in blocks of 16.
    FlatView outRows = {};
    int64_t outStride = 0;

    WorkSplit split = {};    ///< Of the rows.
    LaunchShape launch = {}; ///< A thread takes one block.
};
MKI_FIELDS(ExportWeightTilingData, rows, allRows, depth, blocks, outRows, outStride, split, launch);

Mki::Status ExportWeightTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status ExportWeightOnCpu(const Mki::KernelArgs &args);
Mki::Status ExportWeightOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::ExportWeightOp
