#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/common/lines.h"
#include "kernels/common/packet_walk.h"
#include "kernels/common/scratch.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/rows/rows.h"

namespace AsdOps::Rows {
using namespace Mki;
namespace {

static_assert(sizeof(RowTiling) <= KernelInfo::kInlineTilingBytes, "a larger tiling would make planning allocate");

constexpr int64_t kLongestShortRow = 24;
constexpr int64_t kMinCpuSplitLength = 32768;

RowGeometry GeometryOf(const RowCall &call) { return RowGeometry::Of(call.descs, call.firstAxis, call.lastAxis); }

int64_t LengthOf(const RowCall &call)
{
    const TensorDesc &x = *call.descs[ROW_X];
    int64_t length = x.Numel() == 0 ? 0 : 1;
    for (size_t axis = call.firstAxis; axis < call.lastAxis; ++axis) {
        length *= x.dims[axis];
    }
    return length;
}

int64_t BlockCapacity(int64_t width)
{
    return kPacketBytes / width * GpuRowTiling::kHeldPackets * GpuRowTiling::kMaxBlock;
}
int64_t BlockCapacity(const RowCall &call) { return BlockCapacity(ElementSize(call.descs[ROW_X]->dtype)); }

Verdict CheckLength(const RowCall &call, int64_t maximum)
{
    const int64_t length = LengthOf(call);
    return length <= maximum ? Verdict::Accept()
                             : Verdict::Refuse("a row has {0} elements, needs {1} or fewer", length, maximum);
}

Verdict CheckAcross(const RowCall &call, const Target &target)
{
    const TensorDesc &x = *call.descs[ROW_X];
    const bool isPlainlyInner = x.strides.empty() && call.lastAxis == x.Rank(); // which spares most calls the geometry
    const RowGeometry rows = isPlainlyInner ? RowGeometry() : GeometryOf(call);
    if (rows.count == 0 || rows.IsDense(ROW_X) || rows.starts.ColumnStride(ROW_X) != 1) {
        return Verdict::Refuse("the rows of x do not lie side by side, as along an outer axis");
    }
    // With fewer, most lanes or multiprocessors would idle.
    const int64_t minimum = target.IsCpu() ? 4 : 256;
    const int64_t found = target.IsCpu() ? rows.starts.Columns() : rows.count;
    if (found < minimum) {
        return Verdict::Refuse("{0} rows lie side by side, needs {1} or more", found, minimum);
    }
    return CheckLength(call, int64_t{1} << 32); // which keeps the size of a padded tile from overflowing
}

Verdict CheckSplit(const RowCall &call, const Target &target)
{
    const int64_t length = LengthOf(call);
    const int64_t minimum = target.IsCpu() ? kMinCpuSplitLength : BlockCapacity(call) + 1;
    if (length < minimum) {
        return Verdict::Refuse("a row has {0} elements, needs {1} or more", length, minimum);
    }
    // Threads meet after each pass over each row, which pays only while whole rows would leave half of them idle.
    const int64_t count = call.descs[ROW_X]->Numel() / length;
    const int64_t maximum = std::clamp<int64_t>(target.workers / 2, 1, length / kMinCpuSplitLength + 1);
    return !target.IsCpu() || count <= maximum
               ? Verdict::Accept()
               : Verdict::Refuse("there are {0} rows, needs {1} or fewer", count, maximum);
}

// A tile has enough rows to use all of each cache line that a strided row touches, and more while the tile stays small.
int64_t TileRowsFor(const RowGeometry &rows, const CpuRowTiling &cpu)
{
    constexpr int64_t kTileBytes = 16 * 1024;
    const int64_t fitting = kTileBytes / (rows.length * rows.width);
    const int64_t neighbours = rows.starts.Columns();
    if (cpu.interleaves) {
        const int64_t wanted = std::clamp(fitting, 2 * kCacheLineBytes / rows.width, 32 * kCacheLineBytes / rows.width);
        return RoundUp(std::min(wanted, neighbours), CpuRowTiling::kLaneGroup);
    }
    return cpu.sharesRows ? 1 : std::clamp<int64_t>(fitting, 1, neighbours);
}

int64_t TileForCpu(const RowCall &call, RowFamily family, const Target &target, RowTiling &tiling)
{
    const RowGeometry &rows = tiling.rows;
    CpuRowTiling &cpu = tiling.cpu;
    cpu.interleaves = family == RowFamily::ACROSS || family == RowFamily::SHORT;
    cpu.sharesRows = family == RowFamily::SPLIT;
    for (size_t operand = 0; operand < kRowOperands; ++operand) {
        const bool isStaged =
            rows.Has(operand) && (!rows.IsDense(operand) || (cpu.interleaves && operand < kMaxOperands));
        cpu.staged |= isStaged ? 1U << operand : 0;
    }
    cpu.tileRows = cpu.staged == 0 ? rows.count : TileRowsFor(rows, cpu);

    const int64_t tensors = rows.Has(ROW_SUM) ? 4 : 2;
    const auto traffic = static_cast<double>(rows.length) * static_cast<double>(rows.width * tensors);
    const double work = static_cast<double>(rows.length) * static_cast<double>(tensors * 4 * call.cost);
    const int64_t pieces = CeilDiv(rows.length, CpuRowTiling::kPieceLength);
    constexpr double kRowOverheadBytes = 1024; // what could be moved while the lanes of a row are combined
    if (cpu.sharesRows) {
        cpu.split = SplitWork(pieces, work / static_cast<double>(pieces * (call.reductions + 1)), target);
    } else if (cpu.interleaves) {
        cpu.split = SplitWalk(rows.starts, 2 * work, target, kCacheLineBytes / rows.width);
    } else {
        cpu.split = SplitWalk(rows.starts, work + kRowOverheadBytes, target);
        cpu.prefetches = traffic <= static_cast<double>(target.localBytes) / 4;
        cpu.nonTemporalStores =
            cpu.staged == 0 && ShouldUseNonTemporalStores(traffic * static_cast<double>(rows.count), target);
    }

    const int64_t tiles = cpu.staged == 0 ? 0 : tensors / 2;
    const int64_t sharedRows = cpu.staged >> kMaxOperands != 0 ? 2 : 0;
    const int64_t floats = call.keepsFloats ? rows.length * (cpu.interleaves ? CpuRowTiling::kLaneGroup : 1) : 0;
    cpu.tileBytes = tiles == 0 ? 0 : RoundUp(cpu.tileRows * rows.length * rows.width, kCacheLineBytes);
    cpu.floatsAt = tiles * cpu.tileBytes + RoundUp(sharedRows * rows.length * rows.width, kCacheLineBytes);
    cpu.partialsAt = cpu.floatsAt + RoundUp(floats * static_cast<int64_t>(sizeof(float)), kCacheLineBytes);
    cpu.taskBytes = cpu.partialsAt + (cpu.sharesRows ? pieces * CpuRowTiling::kPartialBytes : 0);
    cpu.taskBytes += cpu.taskBytes != 0 && cpu.split.tasks > 1 ? kTaskGapBytes : 0;
    // Scratch need not start on a cache line.
    return cpu.taskBytes == 0 ? 0 : cpu.taskBytes * (cpu.sharesRows ? 1 : cpu.split.tasks) + kCacheLineBytes;
}

// The threads of a team decide the order of its sums, so they depend on the row's length alone.
int64_t TeamFor(int64_t packets)
{
    if (packets <= kWarpThreads * GpuRowTiling::kHeldPackets) {
        return std::min<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(packets, 2)), kWarpThreads);
    }
    return std::min<int64_t>(RoundUp(CeilDiv(packets, GpuRowTiling::kHeldPackets), kWarpThreads),
                             GpuRowTiling::kMaxBlock);
}

// Every team merges the partial results of all pieces, so there must be far fewer of those than a piece has elements.
int64_t PiecesFor(const RowGeometry &rows, RowFamily family)
{
    if (family == RowFamily::ACROSS) {
        constexpr int64_t kBusyThreads = 1 << 17;
        const auto maximum = static_cast<int64_t>(std::sqrt(static_cast<double>(rows.length)) / 4);
        return std::max<int64_t>(std::min(kBusyThreads / rows.count, maximum), 1);
    }
    constexpr int64_t kMaxPieces = 512;
    return std::min(CeilDiv(rows.length, BlockCapacity(rows.width)), kMaxPieces);
}

bool IsWholePackets(const RowGeometry &rows)
{
    const int64_t packet = kPacketBytes / rows.width;
    const auto isWhole = [packet](int64_t elements) { return elements % packet == 0; };
    for (size_t operand = 0; operand < kRowOperands; ++operand) {
        const bool startsEvenly =
            operand >= kMaxOperands || rows.count == 1 || std::ranges::all_of(rows.starts.strides[operand], isWhole);
        if (!rows.IsDense(operand) || !startsEvenly) {
            return false;
        }
    }
    return isWhole(rows.length);
}

int64_t TileForGpu(const RowCall &call, RowFamily family, const Target &target, RowTiling &tiling)
{
    const RowGeometry &rows = tiling.rows;
    GpuRowTiling &gpu = tiling.gpu;
    const int64_t packet = kPacketBytes / rows.width;
    gpu.pieceLength = RoundUp(CeilDiv(rows.length, PiecesFor(rows, family)), packet);
    gpu.pieces = CeilDiv(rows.length, gpu.pieceLength);
    gpu.launches = gpu.pieces == 1 ? 1 : call.reductions + 1;
    gpu.teamThreads = family == RowFamily::ACROSS ? 1 : static_cast<int32_t>(TeamFor(gpu.pieceLength / packet));
    gpu.fitsRegisters =
        gpu.pieceLength <= packet * GpuRowTiling::kHeldPackets * gpu.teamThreads && IsWholePackets(rows);

    const int64_t teams = rows.count * gpu.pieces;
    const int32_t block = gpu.teamThreads > kWarpThreads ? gpu.teamThreads : 128;
    constexpr int64_t kBlocksPerMultiprocessor = 128;
    gpu.launch = {std::min(CeilDiv(teams, block / gpu.teamThreads), kBlocksPerMultiprocessor * target.workers), block};
    return gpu.pieces == 1 ? 0 : teams * call.reductions * static_cast<int64_t>(2 * sizeof(float));
}

} // namespace

Result<size_t> ResolveRowAxis(int64_t axis, size_t rank)
{
    return rank == 0 && (axis == 0 || axis == -1) ? Result<size_t>(size_t{0}) : ResolveAxis(axis, rank);
}

RowCall RowCall::Along(const LaunchParam &launch, int64_t axis, bool spansLaterAxes)
{
    const TensorDesc &x = launch.GetInDesc(0);
    const auto rank = static_cast<int64_t>(x.Rank());
    const int64_t first = std::max<int64_t>(axis < 0 ? axis + rank : axis, 0);
    return {.descs = {&launch.GetOutDesc(0), &x},
            .firstAxis = static_cast<size_t>(first),
            .lastAxis = static_cast<size_t>(spansLaterAxes ? rank : std::min(first + 1, rank)),
            .tile = launch.GetTile().empty() ? nullptr : &launch.GetTile()};
}

Verdict CheckRows(const RowCall &call, RowFamily family, const Target &target)
{
    switch (family) {
    case RowFamily::ACROSS: return CheckAcross(call, target);
    case RowFamily::SHORT: return CheckLength(call, kLongestShortRow);
    case RowFamily::SPLIT: return CheckSplit(call, target);
    case RowFamily::WHOLE: break;
    }
    return target.IsCpu() ? Verdict::Accept() : CheckLength(call, BlockCapacity(call));
}

void TileRows(const RowCall &call, RowFamily family, const Target &target, KernelInfo &info)
{
    auto &tiling = info.NewTiling<RowTiling>();
    if (call.tile != nullptr) {
        const AxisSet ofRow = (1U << call.lastAxis) - (1U << call.firstAxis);
        TakeTileOfLines(*call.tile, call.descs[ROW_X]->dims, ofRow, !target.IsCpu() || family == RowFamily::SPLIT,
                        info);
    }
    tiling.rows = RowGeometry::Of(call.descs, call.firstAxis, call.lastAxis, info.GetTile());
    if (tiling.rows.count != 0) {
        info.SetScratchBytes((target.IsCpu() ? TileForCpu : TileForGpu)(call, family, target, tiling));
    }
}

} // namespace AsdOps::Rows
