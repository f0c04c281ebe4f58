#include <algorithm>
#include <utility>

#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/packed/tiling/packed_tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mat_mul/packed/packed_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/mat_mul/block_view-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::MatMulOp::HWY_NAMESPACE {
namespace {

using Tiling = MatMulPackedTilingData;

constexpr int64_t kFetchesPerTile = kTermsPerRun / TileProduct::kTermsPerLine;

// Multiplies one block of the output: for each run of terms, every strip of the left factor by every panel.
class BlockMultiplier {
public:
    BlockMultiplier(const Tiling &tiling, const BlockView &view, float *scratch)
        : view_(view), plainOutput_(view.PlainOutput()), bandRows_(tiling.bandRows),
          keptPerTile_(KeptPerSum(view.product.depth) * kTileSize), panels_(scratch),
          band_(panels_ + tiling.panelFloats), allKept_(band_ + bandRows_ * kStripStride)
    {
    }

    template <class T> void Multiply()
    {
        const OutputBlock &block = view_.block;
        const int64_t depth = view_.product.depth;
        for (int64_t k = 0; k < depth || k == 0; k += kTermsPerRun) {
            tile_.terms = std::min(kTermsPerRun, depth - k);
            run_ = {k / kTermsPerRun, k + tile_.terms == depth};
            kept_ = allKept_;
            PackPanels(view_.Right<T>().From(k, 0), tile_.terms, block.columns, panels_);
            for (int64_t row = 0; row < block.rows; row += bandRows_) {
                const int64_t rows = std::min(bandRows_, block.rows - row);
                const MatrixView<const T> left = view_.Left<T>().From(row, k);
                WidenMatrix(left, rows, tile_.terms, band_, kStripStride);
                MultiplyBand(row, rows, reinterpret_cast<uintptr_t>(left.data), sizeof(T));
            }
        }
    }

private:
    HWY_NOINLINE void MultiplyBand(int64_t first, int64_t rows, uintptr_t band, int64_t width)
    {
        int64_t number = 0;
        for (int64_t row = 0; row < rows; row += kTileRows) {
            tile_.strip = band_ + row * kStripStride;
            for (int64_t column = 0; column < view_.block.columns; column += kTileColumns) {
                tile_.panel = panels_ + column * tile_.terms;
                tile_.soon[0] = PartOfNextBand(band, width, number++);
                MultiplyAt(first + row, column, std::min(kTileRows, rows - row),
                           std::min(kTileColumns, view_.block.columns - column));
            }
        }
    }

    // What the tile of that number fetches: a row, or one cache line of some terms if those lie apart.
    LineStream PartOfNextBand(uintptr_t band, int64_t width, int64_t number) const
    {
        const MatrixStrides &strides = view_.product.left;
        if (strides.column == 1) {
            return {band + strides.Offset(bandRows_ + std::min(number, bandRows_ - 1), 0) * width,
                    TileProduct::kTermsPerLine * width};
        }
        const int64_t term = number * kFetchesPerTile;
        return {band + strides.Offset(bandRows_, term % kTermsPerRun) * width + term / kTermsPerRun * kCacheLineBytes,
                strides.column * width};
    }

    void MultiplyAt(int64_t row, int64_t column, int64_t rows, int64_t columns)
    {
        constexpr int64_t kKeptStep = kTileSize * sizeof(float) / kFetchesPerTile;
        float *kept = std::exchange(kept_, kept_ + keptPerTile_);
        tile_.soon[1] = {reinterpret_cast<uintptr_t>(kept_), kKeptStep};
        tile_.soon[2] = {reinterpret_cast<uintptr_t>(kept_) + kKeptStep / 2, kKeptStep};
        tile_.earlier = run_.ContinuesGroup() ? kept : nullptr;
        const bool isStored =
            run_.isLast && run_.IsInFirstGroup() && plainOutput_.data != nullptr && columns % kFloatLanes == 0;
        tile_.to = isStored ? plainOutput_.From(row, column).data : run_.EndsGroup() ? sums_ : kept;
        tile_.toStride = isStored ? plainOutput_.strides.row : kTileColumns;
        MultiplyTile(tile_, rows, columns);
        if (run_.EndsGroup() && !isStored) {
            MergeGroup(run_, sums_, kept + keptPerTile_ / 2, rows * kTileColumns);
            if (run_.isLast) {
                view_.Finish(row, column, rows, columns, sums_, kTileColumns);
            }
        }
    }

    HWY_ALIGN float sums_[kTileSize] = {};
    BlockView view_;
    MatrixView<float> plainOutput_;
    int64_t bandRows_;
    int64_t keptPerTile_;
    float *panels_;
    float *band_;
    float *allKept_;
    float *kept_ = nullptr; // of the next tile
    Run run_;
    TileProduct tile_;
};

void MultiplyBlock(const Tiling &tiling, const ProductOperands &operands, const OutputBlock &block, float *scratch)
{
    BlockMultiplier multiplier(tiling, {tiling.product, operands, block}, scratch);
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.factorDtype, [&]<class T>() { multiplier.Multiply<T>(); });
}

} // namespace
} // namespace AsdOps::MatMulOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::MatMulOp {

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

} // namespace AsdOps::MatMulOp
#endif
