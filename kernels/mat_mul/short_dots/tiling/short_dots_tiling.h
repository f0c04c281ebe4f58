#pragma once

#include "kernels/common/work_split.h"
#include "kernels/shared/gemm/matrix_product.h"

namespace AsdOps::MatMulOp {
using namespace Gemm;

/// The tiling for many products of a small matrix with a vector, where starting each would cost more than its
/// arithmetic. All their dot products form one run, as they lie in y.
struct MatMulShortDotsTilingData {
    static constexpr int64_t kMaxDepth = 32;

    MatrixProduct product = {}; ///< It has one row and one batch axis.
    WorkSplit split = {};
};
MKI_FIELDS(MatMulShortDotsTilingData, product, split);

Mki::Verdict CheckMatMulShortDots(const Mki::LaunchParam &launch);
Mki::Status MatMulShortDotsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::MatMulOp
