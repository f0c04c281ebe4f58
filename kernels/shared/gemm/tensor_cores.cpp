#include "kernels/shared/gemm/tensor_cores.h"

#include <algorithm>

namespace AsdOps::Gemm {
using namespace Mki;
namespace {

using Tiling = TensorCoreGemmTilingData;

int32_t SharedBytesOf(GemmVariant variant) { return variant.stages * Tiling::StageBytes(variant.tileRows); }

// The split-K cuts depend on the shape and not on the GPU, so that the sums are repeatable.
int64_t StepsPerSplit(int64_t tiles, int64_t steps)
{
    constexpr int64_t kTilesThatFill = 144; // the multiprocessors of the largest GPUs
    constexpr int64_t kWantedBlocks = 2 * 132;
    constexpr int64_t kMaxSplits = 32;
    constexpr int64_t kMinSteps = 2;
    const int64_t splits = tiles >= kTilesThatFill ? 1 : std::clamp<int64_t>(kWantedBlocks / tiles, 2, kMaxSplits);
    return std::max(CeilDiv(steps, splits), kMinSteps);
}

} // namespace

Verdict CheckTensorCoreGemm(const LaunchParam &launch, const MatrixProduct &product, GemmVariant variant)
{
    constexpr int32_t kMinCapability = 80;
    const Target &target = launch.GetTarget();
    if (target.computeCapability < kMinCapability) {
        return Verdict::Refuse("the GPU is sm_{0}, needs sm_{1} or later", target.computeCapability, kMinCapability);
    }
    if (variant.tileRows < Tiling::kTallestTile && product.rows > variant.tileRows) {
        return Verdict::Refuse("the product has {0} rows, needs at most {1}", product.rows, variant.tileRows);
    }
    if (SharedBytesOf(variant) > target.localBytes) {
        return Verdict::Refuse("needs {0} bytes of shared memory, and a block has {1}", SharedBytesOf(variant),
                               target.localBytes);
    }
    // Other strides are slow, and so are refused. But strides can change with the number of rows, so a batch-invariant
    // call must be accepted anyway.
    const bool isQuick = product.left.column == 1 && (product.right.row == 1 || product.right.column == 1);
    if (!isQuick && product.depth != 0 && !launch.GetRequired().Include(Promise::BATCH_INVARIANT)) {
        return Verdict::Refuse("needs the left factor to be contiguous along K, and the right one along K or N");
    }
    return Verdict::Accept();
}

Tiling Tiling::Of(const MatrixProduct &product, GemmVariant variant, bool maySplit, int64_t rowTiles)
{
    constexpr int64_t kMaxBlocks = int64_t{1} << 20;
    constexpr int32_t kAddingThreads = 128;
    const bool isGrouped = rowTiles != 0;
    Tiling tiling = {.product = product,
                     .variant = variant,
                     .tilesDown = isGrouped ? rowTiles : CeilDiv(product.rows, variant.tileRows),
                     .tilesAcross = CeilDiv(product.columns, kTileColumns),
                     .matrices = isGrouped ? 1 : product.batch.Count()};
    const int64_t tiles = tiling.matrices * tiling.tilesDown * tiling.tilesAcross;
    if (tiles == 0) {
        return tiling;
    }
    const int64_t steps = std::max<int64_t>(CeilDiv(product.depth, kStepTerms), 1);
    const int64_t stepsPerSplit = maySplit ? StepsPerSplit(tiles, steps) : steps;
    tiling.termsPerSplit = stepsPerSplit * kStepTerms;
    tiling.splits = CeilDiv(steps, stepsPerSplit);
    tiling.launch = {std::min(tiles * tiling.splits, kMaxBlocks), Threads(variant.tileRows), SharedBytesOf(variant)};
    if (tiling.splits > 1 || isGrouped) {
        tiling.partialStride = RoundUp(product.columns, kPacket);
        const int64_t packets = tiling.PartialSums() / tiling.splits / kPacket;
        tiling.addSplits = {isGrouped ? 0 : CeilDiv(packets, kAddingThreads), kAddingThreads};
    }
    return tiling;
}

Status TensorCoreGemmTiling(const LaunchParam &launch, const MatrixProduct &product, GemmVariant variant,
                            KernelInfo &info)
{
    auto &tiling = info.NewTiling<Tiling>();
    tiling = Tiling::Of(product, variant, !launch.GetRequired().Include(Promise::BATCH_INVARIANT));
    info.SetScratchBytes(tiling.PartialSums() * sizeof(float));
    return {};
}

} // namespace AsdOps::Gemm
