#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/gemm/matrix_product.h"

namespace AsdOps::MatMulOp {
using namespace Gemm;

/// The tiling for a right factor so small that blocking would cost more than multiplying. A CPU takes `kMaxExtent` rows
/// at a time, and a GPU thread takes one sum.
struct MatMulSmallTilingData {
    static constexpr int64_t kMaxExtent = 16;

    MatrixProduct product = {};
    WorkSplit split = {};
    int64_t sums = 0;
    LaunchShape launch = {};
};
MKI_FIELDS(MatMulSmallTilingData, product, split, sums, launch);

Mki::Verdict CheckMatMulSmall(const Mki::LaunchParam &launch);
Mki::Status MatMulSmallTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::MatMulOp
