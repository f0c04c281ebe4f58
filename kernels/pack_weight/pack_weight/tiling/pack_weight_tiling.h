#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/gemm/matrix_product.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::PackWeightOp {
using namespace Gemm;
using namespace Quant;

enum Input : uint8_t { WEIGHT };

struct PackWeightTilingData {
    int64_t experts = 0;
    int64_t expertStride = 0;
    int64_t columns = 0;
    int64_t depth = 0;
    MatrixStrides strides = {}; ///< These are the strides of one matrix as [K, N].
    Mki::PackedLayout layout = {};
    /// A panel has this many groups. A weight with no scales has one for each chunk; one with scales may end in an
    /// empty group, whose scales fill the last line.
    int64_t groups = 0;
    int64_t chunksPerGroup = 0;

    WorkSplit split = {};    ///< Tasks divide the panels of all experts.
    LaunchShape launch = {}; ///< A thread takes one group of one column.
};
MKI_FIELDS(PackWeightTilingData, experts, expertStride, columns, depth, strides, layout, groups, chunksPerGroup, split,
           launch);

Mki::Status PackWeightTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::PackWeightOp
