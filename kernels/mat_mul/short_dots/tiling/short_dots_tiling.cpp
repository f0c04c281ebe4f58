#include "kernels/mat_mul/short_dots/tiling/short_dots_tiling.h"

#include "kernels/mat_mul/operands.h"

namespace AsdOps::MatMulOp {
using namespace Mki;

Verdict CheckMatMulShortDots(const LaunchParam &launch)
{
    constexpr int64_t kMinProducts = 16;
    constexpr int64_t kMaxDepth = MatMulShortDotsTilingData::kMaxDepth;
    const MatrixProduct product = ProductWithFewestRows(launch);
    if (product.batch.dims.size() != 1 || product.batch.Count() < kMinProducts || product.rows != 1) {
        return Verdict::Refuse("needs at least {0} products with a vector, along one batch axis", kMinProducts);
    }
    if (product.depth == 0 || product.depth > kMaxDepth) {
        return Verdict::Refuse("K is {0}, needs 1 to {1}", product.depth, kMaxDepth);
    }
    const bool isOneRun = product.out.column == 1 && product.batch.strides[MatrixProduct::kOut][0] == product.columns;
    if (product.left.column != 1 || product.right.row != 1 || !isOneRun || launch.HasInTensor(BIAS)) {
        return Verdict::Refuse("needs contiguous inner axes, a contiguous y and no bias");
    }
    return Verdict::Accept();
}

Status MatMulShortDotsTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<MatMulShortDotsTilingData>();
    tiling.product = ProductWithFewestRows(launch);
    constexpr double kBytesPerDot = 2 * kCacheLineBytes; // however short, it takes a whole vector of each factor
    tiling.split = SplitWork(tiling.product.batch.Count() * tiling.product.columns, kBytesPerDot, launch.GetTarget(),
                             kCacheLineBytes);
    return {};
}

} // namespace AsdOps::MatMulOp
