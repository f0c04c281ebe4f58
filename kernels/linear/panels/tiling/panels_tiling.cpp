#include "kernels/linear/panels/tiling/panels_tiling.h"

#include <algorithm>

namespace AsdOps::LinearOp {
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

// Whether the micro-kernel reads its weights as float32.
bool ReadsFloat32(const PanelsTiling &tiling)
{
    return !tiling.isPacked || tiling.layout.chunkBytes == PackedLayout::kFloatChunk * PackedLayout::kLineBytes;
}

int64_t RowBytesOfX(const PanelsTiling &tiling)
{
    return tiling.layout.chunks * Walk::kChunkBytesOfX * (tiling.isFloat8 ? 2 : 1);
}

void CutIntoKBlocks(const PanelsTiling &tiling, Walk &walk)
{
    // A K block of a tall register block must stay in L1. A quantised chunk is added exactly, so for rounding errors it
    // counts as one term.
    const PackedLayout &layout = tiling.layout;
    const int64_t ofFloats = kTermsPerKBlock / PackedLayout::kFloatChunk / (ReadsFloat32(tiling) ? 2 : 1);
    const int64_t maximum = layout.chunksPerGroup != 0 ? 32 : ofFloats;
    const int64_t chunks = std::max<int64_t>(layout.chunks, 1);
    // A K block of float8 has one scale.
    walk.chunksPerKBlock = tiling.isFloat8 ? PackedLayout::kFloat8Group / PackedLayout::kQuantisedChunk
                                           : CeilDiv(chunks, CeilDiv(chunks, maximum));
    walk.blocksOfK = CeilDiv(chunks, walk.chunksPerKBlock);
}

// A task's columns are a multiple of this.
int64_t ColumnUnit(const PanelsTiling &tiling, const Walk &walk)
{
    const int64_t panelsTogether = walk.registerBlock != Walk::kTall ? 1 : ReadsFloat32(tiling) ? 4 : 2;
    return panelsTogether * PackedLayout::kPanelColumns;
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
    walk.columns = cut(tiling.shape.columns, tile[last], maximum / walk.rows.tasks, ColumnUnit(tiling, walk));
    tile[last - 1] = walk.rows.itemsPerTask;
    tile[last] = walk.columns.itemsPerTask;
    info.SetTile(ClampTile(tile, dims));
    info.SetTileNote("a tile is made of whole register blocks, and a thread has at most 16");
    return true;
}

// Tasks that share rows read each weight once, so the rows are cut only where that evens out the work.
void ShareOut(const PanelsTiling &tiling, const Target &target, Walk &walk)
{
    // A core multiplies about this many rows in the time that it takes to fetch their weights.
    constexpr int64_t kRowsPerFetch = 12;
    const int64_t unit = ColumnUnit(tiling, walk);
    const double bytesPerPanel = static_cast<double>(tiling.layout.panelBytes + PackedLayout::kLineBytes) *
                                 (1 + static_cast<double>(walk.paddedRows) / kRowsPerFetch);
    const int64_t tasks =
        SplitWork(target.workers, bytesPerPanel * static_cast<double>(tiling.layout.panels) / target.workers, target)
            .tasks;
    double best = 0;
    // For each number of column tasks, this tries the most row tasks that go with it.
    for (int64_t minimum = 1, rowTasks = 1; minimum <= tasks; minimum = rowTasks + 1) {
        rowTasks = tasks / (tasks / minimum);
        const WorkSplit rows = CutInto(walk.paddedRows, rowTasks, Walk::kTall.rows);
        const WorkSplit columns = CutInto(tiling.shape.columns, tasks / rowTasks, unit);
        const double cost = static_cast<double>(std::min(rows.itemsPerTask, rows.items) + kRowsPerFetch) *
                            static_cast<double>(columns.itemsPerTask);
        if (rowTasks == 1 || cost < best) {
            best = cost;
            walk.rows = rows;
            walk.columns = columns;
        }
    }
}

void ChooseBlocks(const PanelsTiling &tiling, const Target &target, Walk &walk)
{
    // A weight that came unpacked is packed again for each block of rows.
    const int64_t maxRows = (tiling.isPacked ? 12 : 44) * Walk::kTall.rows;
    const int64_t rows = walk.rows.itemsPerTask;
    walk.blockRows = RoundUp(CeilDiv(rows, CeilDiv(rows, maxRows)), Walk::kTall.rows);
    // If all K blocks of a cache block's x stay in L2, each panel is read from end to end.
    const int64_t budget = target.localBytes / 3;
    const bool fitsX = std::min(walk.blockRows, walk.paddedRows) * RowBytesOfX(tiling) <= budget;
    const int64_t columns = walk.columns.itemsPerTask;
    const int64_t maxColumns =
        fitsX || walk.registerBlock != Walk::kTall ? 1 : std::max<int64_t>(budget / (walk.blockRows * kFloatBytes), 1);
    walk.blockColumns = RoundUp(CeilDiv(columns, CeilDiv(columns, maxColumns)), walk.registerBlock.columns);
}

Status TileForCpu(const LaunchParam &launch, PanelsTiling &tiling, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    Walk &walk = tiling.cpu;
    const int64_t rows = tiling.shape.rows;
    walk.paddedRows = rows == 1 && walk.registerBlock == Walk::kWidest ? 1 : RoundUp(rows, 2);
    CutIntoKBlocks(tiling, walk);
    if (launch.GetTile().empty() || !TakeTile(launch, tiling, walk, info)) {
        ShareOut(tiling, target, walk);
    }
    ChooseBlocks(tiling, target, walk);

    const int64_t rowBytes = RowBytesOfX(tiling);
    walk.layOut = SplitWork(walk.paddedRows, 2.0 * static_cast<double>(rowBytes), target);
    walk.packingBytes =
        tiling.isPacked ? 0
                        : walk.chunksPerKBlock * PackedLayout::kFloatChunk * walk.registerBlock.columns * kFloatBytes;
    const int64_t keptPerSum = KeptPerSum(walk.blocksOfK * kTermsPerKBlock);
    walk.taskBytes = walk.packingBytes + keptPerSum * walk.blockRows * walk.blockColumns * kFloatBytes;
    ScratchLayout scratch;
    scratch.Add(walk.paddedRows, rowBytes);
    walk.tasksAt = scratch.Add(walk.rows.tasks * walk.columns.tasks, walk.taskBytes);
    return scratch.Declare(info);
}

// A micro-kernel computes all its columns even if the weight has fewer, as an MoE router's has. A narrow weight
// therefore gets a narrow register block.
RegisterBlock RegisterBlockForFewRows(const PanelsTiling &tiling)
{
    if (tiling.layout.panels == 1) {
        return Walk::kTall;
    }
    const bool isWidest = tiling.shape.rows <= Walk::kWidest.rows && tiling.layout.panels > 2;
    return isWidest ? Walk::kWidest : Walk::kWide;
}

PanelsTiling &Describe(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<PanelsTiling>();
    tiling.shape = LinearShape::Of(launch);
    tiling.isPacked = launch.GetInDesc(WEIGHT).IsPacked();
    tiling.isFloat8 = InfoOf(launch.GetInDesc(WEIGHT).format).encoding.codes == CodeKind::FLOAT8;
    tiling.layout = PackedLayout::Of(launch.GetInDesc(WEIGHT));
    return tiling;
}

} // namespace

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
    const int64_t maximum = isCpu ? Walk::kWide.rows : PanelsTiling::kFewGpuRows;
    return rows <= maximum ? Verdict::Accept() : Verdict::Refuse("x has {0} rows, needs at most {1}", rows, maximum);
}

Status LinearFewRowsTiling(const LaunchParam &launch, KernelInfo &info)
{
    PanelsTiling &tiling = Describe(launch, info);
    if (tiling.shape.IsEmpty()) {
        return {};
    }
    if (launch.GetTarget().IsCpu()) {
        tiling.cpu.registerBlock = RegisterBlockForFewRows(tiling);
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
    const int64_t tiles =
        CeilDiv(tiling.shape.rows, PanelsTiling::kGpuTile) * CeilDiv(tiling.shape.columns, PanelsTiling::kGpuTile);
    tiling.launch = {std::min(tiles, kMaxGpuBlocks), PanelsTiling::kTileThreads};
    return {};
}

} // namespace AsdOps::LinearOp
