#include "kernels/mat_mul/small/tiling/small_tiling.h"

#include <algorithm>

#include "kernels/common/packet_walk.h"
#include "kernels/mat_mul/operands.h"

namespace AsdOps::MatMulOp {
using namespace Mki;

Verdict CheckMatMulSmall(const LaunchParam &launch)
{
    const MatrixProduct product = ProductOf(launch);
    const int64_t extent = std::max(product.columns, product.depth);
    if (extent > MatMulSmallTilingData::kMaxExtent) {
        return Verdict::Refuse("b has an extent of {0}, needs at most {1}", extent, MatMulSmallTilingData::kMaxExtent);
    }
    return Verdict::Accept();
}

Status MatMulSmallTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<MatMulSmallTilingData>();
    tiling.product = ProductOf(launch);
    const MatrixProduct &product = tiling.product;
    if (launch.GetTarget().IsCpu()) {
        constexpr int64_t kBytesPerVector = 16; // a short row takes as long as a whole vector
        const int64_t rows = std::min(product.rows, MatMulSmallTilingData::kMaxExtent);
        const auto bytes = static_cast<double>((rows + 2) * (product.depth + 4) * kBytesPerVector);
        tiling.split = SplitWork(product.batch.Count() * CeilDiv(product.rows, MatMulSmallTilingData::kMaxExtent),
                                 bytes, launch.GetTarget());
    } else {
        tiling.sums = product.batch.Count() * product.rows * product.columns;
        tiling.launch = GridFor(tiling.sums, launch.GetTarget());
    }
    return {};
}

} // namespace AsdOps::MatMulOp
