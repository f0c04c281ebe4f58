#include <algorithm>

#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/packed/tiling/packed_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mat_mul/packed/packed_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/mat_mul/block_view-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

// Asks for part `part` of `parts` of a matrix, so that it arrives while tiles are multiplied.
template <class T> void Prefetch(MatrixView<T> matrix, int64_t rows, int64_t columns, int64_t part, int64_t parts)
{
    constexpr int64_t kLine = 64 / sizeof(T);
    if (matrix.strides.column != 1) {
        matrix.strides = matrix.strides.Transposed();
        std::swap(rows, columns);
    }
    for (int64_t row = part; row < rows && matrix.strides.column == 1; row += parts) {
        for (int64_t column = 0; column < columns + kLine - 1; column += kLine) {
            __builtin_prefetch(matrix.From(row, std::min(column, columns - 1)).data, 0, 2);
        }
    }
}

template <class T> void MultiplyBlockOf(const BlockView &view, float *panels, float *keptSums)
{
    const OutputBlock &block = view.block;
    const int64_t depth = view.product.depth;
    const int64_t keptPerTile = KeptPerSum(depth) * kTileSize;
    const int64_t tilesAcross = CeilDiv(block.columns, kTileColumns);
    HWY_ALIGN float strip[kTileRows * kStripStride];
    HWY_ALIGN float tile[kTileSize] = {};

    for (int64_t k = 0; k < depth || k == 0; k += kTermsPerRun) {
        const int64_t terms = std::min(kTermsPerRun, depth - k);
        const bool isLast = k + terms == depth;
        PackPanels(view.Right<T>().From(k, 0), terms, block.columns, panels);
        float *kept = keptSums;
        for (int64_t row = 0; row < block.rows; row += kTileRows) {
            const int64_t rows = std::min(kTileRows, block.rows - row);
            const int64_t nextRows = std::min(kTileRows, block.rows - row - rows);
            const MatrixView<const T> left = view.Left<T>().From(row, k);
            WidenMatrix(left, rows, terms, strip, kStripStride);
            for (int64_t column = 0; column < block.columns; column += kTileColumns, kept += keptPerTile) {
                const int64_t columns = std::min(kTileColumns, block.columns - column);
                if (nextRows != 0) {
                    Prefetch(left.From(rows, 0), nextRows, terms, column / kTileColumns, tilesAcross);
                }
                MultiplyTile(strip, panels + column * terms, rows, columns, terms, tile,
                             keptPerTile != 0 ? kept : tile);
                MergeRun(tile, kept, rows * kTileColumns, k / kTermsPerRun, isLast);
                if (isLast) {
                    view.Finish(row, column, rows, columns, tile, kTileColumns);
                }
            }
        }
    }
}

void MultiplyBlock(const MatMulPackedTilingData &tiling, const ProductOperands &operands, const OutputBlock &block,
                   float *scratch)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.factorDtype, [&]<class T>() {
        MultiplyBlockOf<T>({tiling.product, operands, block}, scratch, scratch + tiling.panelFloats);
    });
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(MultiplyBlock);

Mki::Status MatMulPackedOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<MatMulPackedTilingData>();
    const auto operands = ProductOperands::Of(args, tiling.product);
    tiling.split.ForEachBlock(args, tiling.product, [&](const OutputBlock &block, std::byte *scratch) {
        HWY_DYNAMIC_DISPATCH(MultiplyBlock)(tiling, operands, block, reinterpret_cast<float *>(scratch));
    });
    return {};
}

} // namespace AsdOps
#endif
