#include "kernels/grouped_linear/sorted/tiling/sorted_tiling.h"

#include <algorithm>

namespace AsdOps::GroupedLinearOp {
using namespace Mki;
namespace {

GroupedShape ShapeOf(const LaunchParam &launch)
{
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    const Dims &experts = launch.GetInDesc(EXPERTS).dims;
    return {.tokens = experts[0],
            .k = experts[1],
            .experts = weight.dims[0],
            .columns = weight.dims[1],
            .depth = weight.dims[2],
            .matrixBytes = weight.dims[0] > 1 && weight.Numel() != 0 ? weight.ByteOffset(0, 1) : 0,
            .sharesX = launch.GetInDesc(X).Rank() == 2};
}

int64_t MaxExpertsInUse(const GroupedShape &shape) { return std::min(shape.experts, shape.Choices()); }

FlatView RowsApart(int64_t rows, int64_t stride) { return {Extents({&rows, 1}), Extents({&stride, 1})}; }

Status TileForCpu(const LaunchParam &launch, GroupedPanelsTilingData &tiling, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const GroupedShape &shape = tiling.shape;
    LinearPanelsTilingData &panels = tiling.panels;
    CpuGrouping &cpu = tiling.cpu;
    const bool hasScales = launch.HasInTensor(SCALES);
    const auto strideOf = [](const TensorDesc &desc) { return desc.Numel() == 0 ? 0 : desc.Strides().back(); };
    panels.shape.xStride = strideOf(launch.GetInDesc(X));
    panels.shape.yStride = hasScales ? 1 : strideOf(launch.GetOutDesc(0));
    panels.shape.biasStride = launch.HasInTensor(EXPERT_BIAS) ? strideOf(launch.GetInDesc(EXPERT_BIAS)) : 0;

    const auto k = static_cast<double>(shape.k);
    const int64_t inUse = MaxExpertsInUse(shape);
    cpu.tasks = TasksFor(panels.WorkOf(shape.Choices()) + panels.WorkOf(0) * static_cast<double>(inUse - 1), target);
    cpu.layOut = SplitWork(shape.tokens, 2 * k * static_cast<double>(panels.RowBytesOfX()), target);
    cpu.finish = SplitWork(shape.tokens, k * kFloatBytes * static_cast<double>(hasScales ? shape.columns : 1), target);
    cpu.productStride = hasScales ? RoundUp(shape.columns, kLineFloats) : 0;

    // No item has more sums in a cache block than one that has all rows and columns, but for their rounding.
    const int64_t rows =
        RoundUp(std::clamp<int64_t>(shape.Choices(), 1, panels.MaxCacheBlockRows()), CpuPanelWalk::kTall.rows);
    const int64_t sums = std::min(rows * std::min(shape.columns, target.localBytes), target.localBytes / kFloatBytes);
    panels.cpu.taskBytes = panels.TaskBytes(RoundUp(sums, kLineFloats) + rows * CpuPanelWalk::kWidest.columns);

    ScratchLayout scratch;
    scratch.Add(shape.Choices() + inUse, panels.RowBytesOfX()); // each expert may have a row of padding
    panels.cpu.tasksAt = scratch.Add(cpu.tasks, panels.cpu.taskBytes);
    cpu.worksAt = scratch.Add(shape.experts + 1, sizeof(ExpertWork));
    for (int64_t *at : {&cpu.placesAt, &cpu.xOffsetsAt, &cpu.yOffsetsAt}) {
        *at = scratch.Add(shape.Choices(), sizeof(int64_t));
    }
    cpu.productsAt = scratch.Add(cpu.productStride, shape.Choices() * kFloatBytes);
    return scratch.Declare(info);
}

// Each expert that is in use may end with a tile that is not full.
GpuGrouping GroupingFor(const GroupedShape &shape, int64_t tileRows)
{
    constexpr int64_t kPacketElements = 8;
    return {.tileRows = tileRows,
            .tiles = MaxExpertsInUse(shape) + (shape.Choices() - MaxExpertsInUse(shape)) / tileRows,
            .xStride = RoundUp(shape.depth, kPacketElements),
            .sumStride = RoundUp(shape.columns, TensorCoreGemmTilingData::kPacket)};
}

Status LayOutForGpu(const LaunchParam &launch, const GroupedShape &shape, GpuGrouping &gpu, KernelInfo &info)
{
    constexpr int32_t kSortingThreads = 512;
    const int64_t width = ElementSize(launch.GetInDesc(X).dtype);
    ScratchLayout scratch;
    gpu.countsAt = scratch.Add(shape.experts, sizeof(int32_t));
    gpu.placesAt = scratch.Add(shape.Choices(), sizeof(int32_t));
    gpu.tilesAt = scratch.Add(gpu.tiles, sizeof(RowTile));
    gpu.xAt = scratch.Add(gpu.xStride, shape.Choices() * width);
    gpu.sumsAt = scratch.Add(gpu.sumStride, gpu.splits * shape.Choices() * kFloatBytes);
    MKI_RETURN_IF_ERROR(scratch.Declare(info));
    gpu.sort = {1,
                static_cast<int32_t>(std::min<int64_t>(RoundUp(shape.Choices() + 1, kWarpThreads), kSortingThreads))};
    gpu.gather = LaunchShape::Over(shape.Choices() * gpu.xStride * width / 16, launch.GetTarget());
    gpu.finish = LaunchShape::Over(launch.GetOutDesc(0).Numel(), launch.GetTarget());
    return {};
}

GemmVariant VariantFor(const GroupedShape &shape)
{
    return shape.Choices() <= kShortVariant.tileRows * shape.experts ? kShortVariant : kTallVariant;
}

} // namespace

Status GroupedPanelsTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<GroupedPanelsTilingData>();
    const GroupedShape &shape = tiling.shape = ShapeOf(launch);
    LinearPanelsTilingData &panels = tiling.panels;
    panels.shape = {.rows = shape.Choices(),
                    .columns = shape.columns,
                    .depth = shape.depth,
                    .weight = StridesOfWeight(launch.GetInDesc(WEIGHT))};
    panels.DescribeWeight(launch.GetInDesc(WEIGHT), launch.GetInDesc(X).dtype);
    if (launch.GetTarget().IsCpu()) {
        return TileForCpu(launch, tiling, info);
    }
    GpuGrouping &gpu = tiling.gpu = GroupingFor(shape, LinearPanelsTilingData::kGpuTile);
    MKI_RETURN_IF_ERROR(LayOutForGpu(launch, shape, gpu, info));
    panels.shape.xRows = RowsApart(shape.Choices(), gpu.xStride);
    panels.shape.yRows = RowsApart(shape.Choices(), gpu.sumStride);
    panels.shape.xStride = panels.shape.yStride = 1;
    panels.launch = LinearPanelsTilingData::LaunchOfTiles(gpu.tiles, shape.columns);
    return {};
}

Verdict CheckGroupedGemm(const LaunchParam &launch)
{
    const GroupedShape shape = ShapeOf(launch);
    if (shape.depth > INT32_MAX || shape.depth == 0) {
        return Verdict::Refuse("K is {0}, needs 1 to 2^31 - 1", shape.depth);
    }
    return CheckTensorCoreGemm(launch, {.rows = 1}, VariantFor(shape)); // the sorted x has no awkward strides
}

Status GroupedGemmTiling(const LaunchParam &launch, KernelInfo &info)
{
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    auto &tiling = info.NewTiling<GroupedGemmTilingData>();
    const GroupedShape &shape = tiling.shape = ShapeOf(launch);
    const GemmVariant variant = VariantFor(shape);
    GpuGrouping &gpu = tiling.gpu = GroupingFor(shape, variant.tileRows);
    MatrixProduct product = {.rows = gpu.tiles == 0 ? 0 : shape.Choices(),
                             .columns = shape.columns,
                             .depth = shape.depth,
                             .left = {gpu.xStride, 1},
                             .right = StridesOfWeight(weight)};
    product.batch.dims.push_back(shape.experts);
    product.batch.strides[MatrixProduct::kRight].push_back(shape.matrixBytes /
                                                           (weight.IsQuantised() ? 1 : ElementSize(weight.dtype)));
    tiling.layout = PackedLayout::Of(weight);
    tiling.gemm = TensorCoreGemmTilingData::Of(product, variant,
                                               !launch.GetRequired().Include(Promise::BATCH_INVARIANT), gpu.tiles);
    gpu.splits = tiling.gemm.splits;
    return LayOutForGpu(launch, shape, gpu, info);
}

} // namespace AsdOps::GroupedLinearOp
