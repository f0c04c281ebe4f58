#include "kernels/mat_mul/panels/tiling/panels_tiling.h"

#include "kernels/common/cpu/bf16_instructions.h"
#include "kernels/mat_mul/operands.h"

namespace AsdOps::MatMulOp {
using namespace Mki;

Verdict CheckMatMulPanels(const LaunchParam &launch)
{
    const MatrixProduct product = ProductOf(launch);
    if (product.batch.Count() != 1) {
        return Verdict::Refuse("there are {0} products with a b of their own, needs one", product.batch.Count());
    }
    if ((product.left.column != 1 && product.left.row != 1) || product.out.column != 1 || product.bias.row != 0) {
        return Verdict::Refuse("needs a contiguous axis in a, contiguous rows in y, and one bias for all rows");
    }
    return HasBf16Instructions() ? Verdict::Accept() : Verdict::Refuse("the processor has no bfloat16 instructions");
}

Status MatMulPanelsTiling(const LaunchParam &launch, KernelInfo &info)
{
    const MatrixProduct product = ProductOf(launch);
    const auto rowsOf = [&](int64_t stride) {
        return FlatView::Of({.dtype = TENSOR_DTYPE_BF16, .dims = {product.rows}, .strides = {stride}});
    };
    auto &tiling = info.NewTiling<PanelGemm::LinearPanelsTilingData>();
    tiling.shape = {.rows = product.rows,
                    .columns = product.columns,
                    .depth = product.depth,
                    .xRows = rowsOf(product.left.row),
                    .yRows = rowsOf(product.out.row),
                    .xStride = product.left.column,
                    .yStride = 1,
                    .biasStride = product.bias.column,
                    .weight = product.right};
    tiling.DescribeWeight({.dtype = TENSOR_DTYPE_BF16, .dims = {product.columns, product.depth}}, TENSOR_DTYPE_BF16);
    return tiling.shape.IsEmpty() ? Status() : PanelGemm::TileForCpu(launch, tiling, info);
}

} // namespace AsdOps::MatMulOp
