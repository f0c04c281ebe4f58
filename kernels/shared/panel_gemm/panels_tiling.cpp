#include "kernels/shared/panel_gemm/panels_tiling.h"
#include "kernels/common/cpu/bf16_instructions.h"

#include <algorithm>

namespace AsdOps::PanelGemm {
using namespace Mki;
namespace {

using PanelsTiling = LinearPanelsTilingData;
using Walk = CpuPanelWalk;

constexpr int64_t kMaxGpuBlocks = int64_t{1} << 20;

WorkSplit CutInto(int64_t items, int64_t tasks, int64_t multiple)
{
    const int64_t itemsPerTask = RoundUp(CeilDiv(items, tasks), multiple);
    return {items, CeilDiv(items, itemsPerTask), itemsPerTask};
}

// Each tile is a task with scratch of its own, so small ones are widened until there are few for each worker.
bool TakeTile(const LaunchParam &launch, const PanelsTiling &tiling, Walk &walk, KernelInfo &info)
{
    constexpr int64_t kMaxTilesPerWorker = 16;
    const Dims &dims = launch.GetOutDesc(0).dims;
    Dims tile = ClampTile(launch.GetTile(), dims);
    const size_t last = dims.size() - 1;
    if (dims.size() < 2 || dims[last - 1] != tiling.shape.rows) {
        info.SetTileNote("its rows are not one axis of the output");
        return false;
    }
    const int64_t maximum = kMaxTilesPerWorker * launch.GetTarget().workers;
    const auto cut = [](int64_t items, int64_t asked, int64_t maxTasks, int64_t multiple) {
        const int64_t itemsPerTask = RoundUp(std::max(asked, CeilDiv(items, maxTasks)), multiple);
        return WorkSplit{items, CeilDiv(items, itemsPerTask), itemsPerTask};
    };
    walk.rows = cut(walk.paddedRows, tile[last - 1], maximum, Walk::kTall.rows);
    walk.columns =
        cut(tiling.shape.columns, tile[last], maximum / walk.rows.tasks, tiling.ColumnUnit(walk.registerBlock));
    tile[last - 1] = walk.rows.itemsPerTask;
    tile[last] = walk.columns.itemsPerTask;
    info.SetTile(ClampTile(tile, dims));
    info.SetTileNote("a tile is made of whole register blocks, and a thread has at most 16");
    return true;
}

// Tasks that share rows read each weight once, so the rows are cut only where that evens out the work.
void ShareOut(const PanelsTiling &tiling, const Target &target, Walk &walk)
{
    const int64_t unit = tiling.ColumnUnit(walk.registerBlock);
    const int64_t tasks = SplitWork(target.workers, tiling.WorkOf(walk.paddedRows) / target.workers, target).tasks;
    double best = 0;
    // For each number of column tasks, this tries the most row tasks that go with it.
    for (int64_t minimum = 1, rowTasks = 1; minimum <= tasks; minimum = rowTasks + 1) {
        rowTasks = tasks / (tasks / minimum);
        const WorkSplit rows = CutInto(walk.paddedRows, rowTasks, Walk::kTall.rows);
        const WorkSplit columns = CutInto(tiling.shape.columns, tasks / rowTasks, unit);
        const double cost = static_cast<double>(std::min(rows.itemsPerTask, rows.items) + Walk::kRowsPerFetch) *
                            static_cast<double>(columns.itemsPerTask);
        if (rowTasks == 1 || cost < best) {
            best = cost;
            walk.rows = rows;
            walk.columns = columns;
        }
    }
}

PanelsTiling &Describe(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<PanelsTiling>();
    tiling.shape = LinearShape::Of(launch);
    tiling.DescribeWeight(launch.GetInDesc(WEIGHT), launch.GetInDesc(X).dtype);
    return tiling;
}

} // namespace

Status TileForCpu(const LaunchParam &launch, PanelsTiling &tiling, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    Walk &walk = tiling.cpu;
    walk.paddedRows = Walk::PaddedRows(tiling.shape.rows, walk.registerBlock);
    if (launch.GetTile().empty() || !TakeTile(launch, tiling, walk, info)) {
        ShareOut(tiling, target, walk);
    }
    walk.cacheBlock = tiling.CacheBlockFor(walk.registerBlock, std::min(walk.rows.itemsPerTask, walk.paddedRows),
                                           walk.columns.itemsPerTask, target);

    const int64_t rowBytes = tiling.RowBytesOfX();
    walk.layOut = SplitWork(walk.paddedRows, 2.0 * static_cast<double>(rowBytes), target);
    walk.taskBytes = tiling.TaskBytes(walk.cacheBlock.rows * walk.cacheBlock.columns);
    ScratchLayout scratch;
    scratch.Add(walk.paddedRows, rowBytes);
    walk.tasksAt = scratch.Add(walk.rows.tasks * walk.columns.tasks, walk.taskBytes);
    return scratch.Declare(info);
}

void PanelsTiling::DescribeWeight(const TensorDesc &weight, TensorDType x)
{
    isPacked = weight.IsPacked();
    const bool staysBf16 = weight.dtype == TENSOR_DTYPE_BF16 && x == TENSOR_DTYPE_BF16 && HasBf16Instructions();
    panelDtype = weight.IsQuantised()    ? TENSOR_DTYPE_UNDEFINED
                 : isPacked || staysBf16 ? weight.dtype
                                         : TENSOR_DTYPE_FLOAT;
    widensWeight = panelDtype != TENSOR_DTYPE_FLOAT && (panelDtype != TENSOR_DTYPE_BF16 || !staysBf16);
    isFloat8 = InfoOf(weight.format).encoding.codes == CodeKind::FLOAT8;
    layout = PackedLayout::Of(weight);
    // A K block of a tall register block must stay in L1. A quantised chunk is added exactly, so for rounding errors it
    // counts as one term.
    const int64_t ofFloats = kTermsPerKBlock / PackedLayout::kFloatChunk / (panelDtype == TENSOR_DTYPE_FLOAT ? 2 : 1);
    const int64_t maximum = layout.chunksPerGroup != 0 ? 32 : ofFloats;
    const int64_t chunks = std::max<int64_t>(layout.chunks, 1);
    // A K block of float8 has one scale.
    cpu.chunksPerKBlock = isFloat8 ? PackedLayout::kFloat8Group / PackedLayout::kQuantisedChunk
                                   : CeilDiv(chunks, CeilDiv(chunks, maximum));
    cpu.blocksOfK = CeilDiv(chunks, cpu.chunksPerKBlock);
    cpu.packingBytes =
        isPacked ? 0 : cpu.chunksPerKBlock * PackedLayout::kFloatChunk * Walk::kTall.columns * ElementSize(panelDtype);
}

// A micro-kernel computes all its columns even if the weight has fewer, as an MoE router's has. A narrow weight
// therefore gets a narrow register block.
RegisterBlock PanelsTiling::RegisterBlockFor(int64_t rows) const
{
    if (!isPacked || rows > Walk::kWide.rows || layout.panels == 1) {
        return Walk::kTall;
    }
    return rows <= Walk::kWidest.rows && layout.panels > 2 ? Walk::kWidest : Walk::kWide;
}

int64_t PanelsTiling::ColumnUnit(RegisterBlock block) const
{
    const int64_t panelsTogether = block != Walk::kTall ? 1 : widensWeight ? 2 : 4;
    return panelsTogether * PackedLayout::kPanelColumns;
}

CacheBlock PanelsTiling::CacheBlockFor(RegisterBlock block, int64_t rows, int64_t columns, const Target &target) const
{
    const int64_t blockRows = RoundUp(CeilDiv(rows, CeilDiv(rows, MaxCacheBlockRows())), Walk::kTall.rows);
    // If all K blocks of a cache block's x stay in L2, each panel is read from end to end.
    const int64_t budget = target.localBytes / 3;
    const bool fitsX = std::min(blockRows, rows) * RowBytesOfX() <= budget;
    const int64_t maxColumns =
        fitsX || block != Walk::kTall ? 1 : std::max<int64_t>(budget / (blockRows * kFloatBytes), 1);
    return {blockRows, RoundUp(CeilDiv(columns, CeilDiv(columns, maxColumns)), block.columns)};
}

int64_t PanelsTiling::TaskBytes(int64_t sums) const
{
    return cpu.packingBytes + KeptPerSum(cpu.blocksOfK * kTermsPerKBlock) * sums * kFloatBytes;
}

double PanelsTiling::WorkOf(int64_t rows) const
{
    return static_cast<double>(layout.panelBytes + PackedLayout::kLineBytes) * static_cast<double>(layout.panels) *
           (1 + static_cast<double>(rows) / Walk::kRowsPerFetch);
}

LaunchShape PanelsTiling::LaunchOfTiles(int64_t tilesDown, int64_t columns)
{
    return {std::min(tilesDown * CeilDiv(columns, kGpuTile), kMaxGpuBlocks), kTileThreads};
}

Verdict CheckLinearFewRows(const LaunchParam &launch)
{
    if (!launch.GetInDesc(WEIGHT).IsPacked()) {
        return Verdict::Refuse("weight is not packed");
    }
    const bool isCpu = launch.GetTarget().IsCpu();
    if (!isCpu && launch.GetRequired().Include(Promise::BATCH_INVARIANT)) {
        return Verdict::Refuse("on a GPU it adds in another order than the kernel for many rows");
    }
    const int64_t rows = LinearShape::RowsOf(launch);
    const bool suitsTensorCores = launch.GetInDesc(X).dtype != TENSOR_DTYPE_FLOAT;
    const int64_t onGpu = suitsTensorCores ? PanelsTiling::kFew16BitGpuRows : PanelsTiling::kFewGpuRows;
    const int64_t maximum = isCpu ? Walk::kWide.rows : onGpu;
    return rows <= maximum ? Verdict::Accept() : Verdict::Refuse("x has {0} rows, needs at most {1}", rows, maximum);
}

Status LinearFewRowsTiling(const LaunchParam &launch, KernelInfo &info)
{
    PanelsTiling &tiling = Describe(launch, info);
    if (tiling.shape.IsEmpty()) {
        return {};
    }
    if (launch.GetTarget().IsCpu()) {
        tiling.cpu.registerBlock = tiling.RegisterBlockFor(tiling.shape.rows);
        return TileForCpu(launch, tiling, info);
    }
    const auto sharedBytes = static_cast<int32_t>(tiling.shape.rows * PanelsTiling::kStagedTerms * kFloatBytes);
    tiling.launch = {std::min(tiling.layout.panels, kMaxGpuBlocks), PanelsTiling::kThreads, sharedBytes};
    return {};
}

Status LinearManyRowsTiling(const LaunchParam &launch, KernelInfo &info)
{
    PanelsTiling &tiling = Describe(launch, info);
    if (tiling.shape.IsEmpty()) {
        return {};
    }
    if (launch.GetTarget().IsCpu()) {
        return TileForCpu(launch, tiling, info);
    }
    tiling.launch =
        PanelsTiling::LaunchOfTiles(CeilDiv(tiling.shape.rows, PanelsTiling::kGpuTile), tiling.shape.columns);
    return {};
}

} // namespace AsdOps::PanelGemm
