// MatMul's packed GEMM on a CPU, blocked as in GotoBLAS. For each of its tiles of the output, a task does this:
//
//     for each K block of 256 terms:
//         pack right[K block, tile's columns] into float32 panels, which stay in L2
//         for each band of the tile's rows:
//             pack left[band, K block] into float32 strips of 6 rows
//             for each strip, and each panel:
//                 micro-kernel: register block = strip × panel, while the next band is prefetched
//                 add it to the sums that are kept from earlier K blocks
//                 after the last K block: add the bias, and round into the output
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

constexpr int64_t kPrefetchesPerKBlock = kTermsPerKBlock / MicroKernelArgs::kTermsPerLine;

// Computes one tile of the output.
class BlockMultiplier {
public:
    BlockMultiplier(const Tiling &tiling, const BlockView &view, float *scratch)
        : view_(view), plainOutput_(view.PlainOutput()), bandRows_(tiling.bandRows),
          keptPerRegisterBlock_(KeptPerSum(view.product.depth) * kRegisterBlockSize), panels_(scratch),
          band_(panels_ + tiling.panelFloats), allKept_(band_ + bandRows_ * kStripStride)
    {
    }

    template <class T> void Multiply()
    {
        const OutputBlock &block = view_.block;
        const int64_t depth = view_.product.depth;
        for (int64_t k = 0; k < depth || k == 0; k += kTermsPerKBlock) {
            args_.terms = std::min(kTermsPerKBlock, depth - k);
            blockOfK_ = {k / kTermsPerKBlock, k + args_.terms == depth};
            kept_ = allKept_;
            PackPanels(view_.Right<T>().From(k, 0), args_.terms, block.columns, panels_);
            for (int64_t row = 0; row < block.rows; row += bandRows_) {
                const int64_t rows = std::min(bandRows_, block.rows - row);
                const MatrixView<const T> left = view_.Left<T>().From(row, k);
                WidenMatrix(left, rows, args_.terms, band_, kStripStride);
                MultiplyBand(row, rows, reinterpret_cast<uintptr_t>(left.data), sizeof(T));
            }
        }
    }

private:
    HWY_NOINLINE void MultiplyBand(int64_t first, int64_t rows, uintptr_t band, int64_t width)
    {
        int64_t number = 0;
        for (int64_t row = 0; row < rows; row += kRegisterRows) {
            args_.strip = band_ + row * kStripStride;
            for (int64_t column = 0; column < view_.block.columns; column += kRegisterColumns) {
                args_.panel = panels_ + column * args_.terms;
                args_.prefetches[0] = PartOfNextBand(band, width, number++);
                MultiplyAt(first + row, column, std::min(kRegisterRows, rows - row),
                           std::min(kRegisterColumns, view_.block.columns - column));
            }
        }
    }

    // Says what the micro-kernel call of that number prefetches from the next band: a row, or one cache line of each of
    // several terms if those are strided.
    PrefetchCursor PartOfNextBand(uintptr_t band, int64_t width, int64_t number) const
    {
        const MatrixStrides &strides = view_.product.left;
        if (strides.column == 1) {
            return {band + strides.Offset(bandRows_ + std::min(number, bandRows_ - 1), 0) * width,
                    MicroKernelArgs::kTermsPerLine * width};
        }
        const int64_t term = number * kPrefetchesPerKBlock;
        return {band + strides.Offset(bandRows_, term % kTermsPerKBlock) * width +
                    term / kTermsPerKBlock * kCacheLineBytes,
                strides.column * width};
    }

    void MultiplyAt(int64_t row, int64_t column, int64_t rows, int64_t columns)
    {
        constexpr int64_t kKeptStep = kRegisterBlockSize * sizeof(float) / kPrefetchesPerKBlock;
        float *kept = std::exchange(kept_, kept_ + keptPerRegisterBlock_);
        args_.prefetches[1] = {reinterpret_cast<uintptr_t>(kept_), kKeptStep};
        args_.prefetches[2] = {reinterpret_cast<uintptr_t>(kept_) + kKeptStep / 2, kKeptStep};
        args_.earlier = blockOfK_.ContinuesGroup() ? kept : nullptr;
        const bool isStored = blockOfK_.isLast && blockOfK_.IsInFirstGroup() && plainOutput_.data != nullptr &&
                              columns % kFloatLanes == 0;
        args_.to = isStored ? plainOutput_.From(row, column).data : blockOfK_.EndsGroup() ? sums_ : kept;
        args_.toStride = isStored ? plainOutput_.strides.row : kRegisterColumns;
        RunMicroKernel(args_, rows, columns);
        if (blockOfK_.EndsGroup() && !isStored) {
            MergeGroup(blockOfK_, sums_, kept + keptPerRegisterBlock_ / 2, rows * kRegisterColumns);
            if (blockOfK_.isLast) {
                view_.Finish(row, column, rows, columns, sums_, kRegisterColumns);
            }
        }
    }

    HWY_ALIGN float sums_[kRegisterBlockSize] = {};
    BlockView view_;
    MatrixView<float> plainOutput_;
    int64_t bandRows_;
    int64_t keptPerRegisterBlock_;
    float *panels_;
    float *band_;
    float *allKept_;
    float *kept_ = nullptr; // of the next register block
    KBlock blockOfK_;
    MicroKernelArgs args_;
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
