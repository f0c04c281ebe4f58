#include "kernels/shared/copy/strided_copy.h"

#include <algorithm>
#include <bit>

#include "kernels/common/strides.h"

namespace AsdOps::Copy {
using namespace Mki;
using enum CopyTiling::Operand;
namespace {

// A tile's source and destination fit the L1 cache together.
constexpr int64_t kTileBytes = 16 * 1024;

// A collapsed view. Its last axis makes the columns of a tile.
struct Walk {
    Layout layout;
    int64_t cellElements = 1;

    size_t Last() const { return layout.dims.size() - 1; }
};

Walk WalkOf(const CopyView &view, const Target &target)
{
    constexpr int64_t kMaxCellBytes = 512;
    const Layout layout = view.layout.Collapsed();
    if (!target.IsCpu() || layout.dims.size() == 1 || layout.ColumnStride(TO) != 1 || layout.ColumnStride(FROM) != 1 ||
        layout.Columns() * view.width > kMaxCellBytes) {
        return {layout};
    }
    const auto outer = [](const Extents &all) { return Extents({all.begin(), all.end() - 1}); };
    return {{outer(layout.dims), {outer(layout.strides[TO]), outer(layout.strides[FROM])}}, layout.Columns()};
}

Verdict CheckTransposing(const Walk &walk, const Target &target)
{
    const size_t narrowest = NarrowestAxis(walk.layout, FROM);
    if (narrowest == walk.Last()) {
        return Verdict::Refuse("the input and the output run along the same axis");
    }
    constexpr int64_t kMinGpuSide = 16;
    if (const int64_t side = std::min(walk.layout.dims[narrowest], walk.layout.Columns());
        !target.IsCpu() && side < kMinGpuSide) {
        return Verdict::Refuse("a transposed axis has extent {0}, needs {1} to fill a tile", side, kMinGpuSide);
    }
    return Verdict::Accept();
}

TileAxis AxisOf(const Layout &layout, size_t axis)
{
    return {layout.dims[axis], 1, layout.strides[TO][axis], layout.strides[FROM][axis]};
}

// Each axis keeps its place, so tiles come in the order of the destination.
Layout LayoutOfTiles(const Layout &layout, size_t rowAxis, const CopyTiling &tiling)
{
    Layout tiles;
    for (size_t axis = 0; axis < layout.dims.size(); ++axis) {
        const int64_t columns = axis + 1 == layout.dims.size() ? tiling.columns.perTile : 0;
        const int64_t rows = axis == rowAxis && columns == 0 ? tiling.rows.perTile : 0;
        const int64_t step = std::max({rows, columns, int64_t{1}});
        const int64_t count = CeilDiv(layout.dims[axis], step);
        if (count != 1 || (columns != 0 && tiles.dims.empty())) {
            tiles.dims.push_back(count);
            tiles.strides[TO].push_back(step * layout.strides[TO][axis]);
            tiles.strides[FROM].push_back(step * layout.strides[FROM][axis]);
            tiles.strides[ROW].push_back(rows);
            tiles.strides[COLUMN].push_back(columns);
        }
    }
    return tiles;
}

// Where the natural rows would make a tile of a few cells, an outer axis that is longer takes their place.
size_t ChooseRowAxis(const Walk &walk, CopyFamily family, int64_t cellBytes)
{
    constexpr int64_t kMinCells = 48;
    constexpr int64_t kMinBytes = 512;
    const Extents &dims = walk.layout.dims;
    size_t chosen =
        family == CopyFamily::TRANSPOSING ? NarrowestAxis(walk.layout, FROM) : std::max<size_t>(walk.Last(), 1) - 1;
    for (size_t axis = walk.Last(); axis-- > 0;) {
        const int64_t cells = dims[chosen] * dims.back();
        if (cells < kMinCells && cells * cellBytes < kMinBytes && dims[axis] > dims[chosen]) {
            chosen = axis;
        }
    }
    return chosen;
}

// Returns how often each element of the source is read.
double CountRepeats(const Layout &layout)
{
    double repeats = 1;
    for (size_t axis = 0; axis < layout.dims.size(); ++axis) {
        repeats *= layout.strides[FROM][axis] == 0 ? static_cast<double>(std::max<int64_t>(layout.dims[axis], 1)) : 1;
    }
    return repeats;
}

void TileForCpu(const Walk &walk, CopyFamily family, const Target &target, CopyTiling &tiling)
{
    const int64_t cellBytes = walk.cellElements * tiling.width;
    const size_t rowAxis = ChooseRowAxis(walk, family, cellBytes);
    TileAxis &rows = tiling.rows = rowAxis == walk.Last() ? TileAxis{1, 1} : AxisOf(walk.layout, rowAxis);
    TileAxis &columns = tiling.columns = AxisOf(walk.layout, walk.Last());
    const bool transposes = family == CopyFamily::TRANSPOSING;
    const bool splitsLines = transposes && cellBytes < kCacheLineBytes;
    // Cells of whole lines are touched once, so their tile need not stay in the cache.
    const int64_t cells = (transposes && !splitsLines ? 4 : 1) * kTileBytes / cellBytes;
    const auto fit = [](const TileAxis &axis, int64_t room) {
        return axis.extent <= room ? axis.extent : static_cast<int64_t>(std::bit_floor<uint64_t>(room));
    };
    if (transposes) {
        // The tile is square, unless an axis is too short. Cells of whole lines follow the source: scattered stores
        // cost less than scattered loads.
        rows.perTile = fit(rows, splitsLines ? int64_t{1} << (std::bit_width<uint64_t>(cells) - 1) / 2 : cells / 8);
    }
    columns.perTile = fit(columns, cells / rows.perTile);
    rows.perTile = fit(rows, cells / columns.perTile);
    tiling.cellElements = walk.cellElements;
    tiling.layout = LayoutOfTiles(walk.layout, rowAxis, tiling);

    constexpr double kMinCellBytes = 8; // what could be moved in the time of a cell that is copied by itself
    const bool isRun = columns.toStride == 1 && columns.fromStride == 1;
    const auto count = static_cast<double>(walk.layout.Count());
    const double bytes = 2 * count * static_cast<double>(cellBytes);
    const int64_t tiles = tiling.layout.Count();
    tiling.split = SplitWork(tiles, std::max(bytes, isRun ? 0 : count * kMinCellBytes) / tiles, target);
    const double footprint = bytes / 2 * (1 + 1 / CountRepeats(walk.layout));
    // Scattered cache lines are slow to read, so non-temporal stores pay sooner.
    tiling.nonTemporalStores = ShouldUseNonTemporalStores(splitsLines ? 2 * footprint : footprint, target);
}

void TileTransposingForGpu(const Walk &walk, const Target &target, CopyTiling &tiling)
{
    const size_t rowAxis = NarrowestAxis(walk.layout, FROM);
    const int64_t side = GpuTileSide(tiling.width);
    tiling.rows = AxisOf(walk.layout, rowAxis);
    tiling.columns = AxisOf(walk.layout, walk.Last());
    tiling.rows.perTile = tiling.columns.perTile = side;
    tiling.layout = LayoutOfTiles(walk.layout, rowAxis, tiling);
    tiling.walk = PacketWalk::Over(tiling.layout, 1, target);
    tiling.walk.launch = GridFor(tiling.walk.packets * kGpuTileThreads, target);
    tiling.walk.launch.block = kGpuTileThreads;
    tiling.walk.launch.sharedBytes = static_cast<int32_t>(side * (side + 1) * tiling.width);
}

CopyTiling Tile(const CopyView &view, const Walk &walk, CopyFamily family, const Target &target)
{
    CopyTiling tiling = {.width = view.width};
    if (walk.layout.Count() == 0) {
        return tiling;
    }
    tiling.toStart = view.toStart;
    tiling.fromStart = view.fromStart;
    if (target.IsCpu()) {
        TileForCpu(walk, family, target, tiling);
    } else if (family == CopyFamily::TRANSPOSING) {
        TileTransposingForGpu(walk, target, tiling);
    } else {
        // Where the destination has gaps, neighbouring threads should take neighbouring elements.
        const int64_t packetElements = walk.layout.ColumnStride(TO) == 1 ? kPacketBytes / view.width : 1;
        tiling.layout = walk.layout;
        tiling.walk = PacketWalk::Over(walk.layout, packetElements, target);
    }
    return tiling;
}

CopyTiling TileAsAsked(const CopyView &view, const Dims &tile, CopyFamily family, const Target &target)
{
    CopyTiling tiling = {Layout{view.layout.dims, view.layout.strides, Extents(tile)}.Collapsed(), view.width,
                         view.toStart, view.fromStart};
    Layout &layout = tiling.layout;
    if (!target.IsCpu()) {
        tiling.walk = PacketWalk::Over(layout, kPacketBytes / view.width, target);
        return tiling;
    }
    if (family == CopyFamily::TRANSPOSING) {
        layout.MoveToRows(NarrowestAxis(layout, FROM));
    }
    tiling.rows = {.toStride = layout.RowStride(TO), .fromStride = layout.RowStride(FROM)};
    tiling.columns = {.toStride = layout.ColumnStride(TO), .fromStride = layout.ColumnStride(FROM)};
    tiling.split = SplitTiles(layout.Steps(), target);
    return tiling;
}

template <CopyKernel Copy> Status CopyInputToOutput(const KernelArgs &args)
{
    return Copy(args, args.Tiling<CopyTiling>(), args.Out(0), args.In(0));
}

} // namespace

CopyView CopyView::Between(const TensorDesc &to, const TensorDesc &from)
{
    return {{Extents(to.dims), {BroadcastStrides(to, to.Rank()), BroadcastStrides(from, to.Rank())}},
            ElementSize(to.dtype)};
}

Verdict CheckTransposing(const CopyView &view, const Target &target)
{
    return CheckTransposing(WalkOf(view, target), target);
}

CopyTiling TileCopy(const CopyView &view, CopyFamily family, const Target &target)
{
    return Tile(view, WalkOf(view, target), family, target);
}

CopyTiling TileCopy(const CopyView &view, const Target &target)
{
    const Walk walk = WalkOf(view, target);
    const bool transposes = CheckTransposing(walk, target).Accepted();
    return Tile(view, walk, transposes ? CopyFamily::TRANSPOSING : CopyFamily::ROWS, target);
}

void Impl::TileCall(const LaunchParam &launch, const CopyView &view, CopyFamily family, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    if (!target.IsCpu() && family == CopyFamily::TRANSPOSING) {
        info.SetTileNote("a block transposes a fixed square in shared memory");
    } else if (!launch.GetTile().empty() && view.layout.dims == Extents(launch.GetOutDesc(0).dims)) {
        ReportTile(launch, info);
    }
    const Dims &tile = info.GetTile();
    info.NewTiling<CopyTiling>() =
        tile.empty() ? TileCopy(view, family, target) : TileAsAsked(view, tile, family, target);
}

std::vector<KernelRow> Impl::CopyEntries(std::string_view stem, const KernelFamily &transposing,
                                         const KernelFamily &rows)
{
    constexpr KernelFunction kCpu = CopyInputToOutput<CopyViewOnCpu>;
    constexpr KernelFunction kCuda = MKI_CUDA_KERNEL(CopyInputToOutput<CopyViewOnCuda>);
    return {{StrCat(stem, "TransposingKernel"), &transposing, {}, kCpu, kCuda},
            {StrCat(stem, "Kernel"), &rows, {}, kCpu, kCuda}};
}

} // namespace AsdOps::Copy
