#include "kernels/top_k/top_k/tiling/top_k_tiling.h"

#include <algorithm>
#include <bit>

#include "asdops/params/top_k.h"
#include "kernels/common/packet_walk.h"
#include "kernels/common/scratch.h"
#include "kernels/common/shapes.h"

namespace AsdOps::TopKOp {
using namespace Mki;
namespace {

using Tiling = TopKTilingData;

// With fewer elements for each result, or fewer in all, the filter rejects too few elements to pay for itself.
constexpr int64_t kMinElementsPerResult = 16;
constexpr int64_t kMinFilteredLength = 128;

size_t AxisOf(const LaunchParam &launch)
{
    return *ResolveAxis(launch.GetParam<OpParam::TopK>().axis, launch.GetInDesc(X).Rank());
}

int64_t RankBytes(int64_t width) { return width == sizeof(int64_t) ? 16 : 8; }

// Each piece starts with an empty buffer, so lines are cut only as far as it takes to have `wantedItems`.
void CutLines(int64_t minLength, int64_t wantedItems, Tiling &tiling)
{
    tiling.pieces = Pieces::Of(tiling.lines.length, std::max(minLength, kMinElementsPerResult * tiling.k),
                               wantedItems / tiling.lines.count);
    tiling.candidates = tiling.pieces.count * tiling.k;
}

Status TileForCpu(int64_t width, const Target &target, Tiling &tiling, KernelInfo &info)
{
    const Layout &starts = tiling.lines.starts;
    tiling.capacity = tiling.lines.length;
    if (tiling.filters) {
        constexpr int64_t kMinPiece = 32768;
        CutLines(kMinPiece, starts.tile.empty() ? target.workers : 1, tiling);
        tiling.capacity = std::max<int64_t>(3 * tiling.k, 32) + Tiling::kCpuStep;
    }
    constexpr double kSortBytes = 128; // sorting a rank takes as long as moving this much
    const double itemBytes =
        static_cast<double>(tiling.pieces.length * width) + kSortBytes * static_cast<double>(tiling.capacity);
    tiling.split = starts.tile.empty() ? SplitWork(tiling.lines.count * tiling.pieces.count, itemBytes, target)
                                       : SplitTiles(starts.Steps(), target);
    tiling.bufferStride = tiling.capacity + (tiling.split.tasks > 1 ? kTaskGapBytes / RankBytes(width) : 0);
    return DeclareScratch(info, tiling.pieces.count > 1 ? tiling.split.items : tiling.split.tasks,
                          tiling.bufferStride * RankBytes(width));
}

Status TileForGpu(int64_t width, const Target &target, Tiling &tiling, KernelInfo &info)
{
    const int64_t lines = tiling.lines.count;
    const int64_t rankBytes = RankBytes(width);
    const int64_t maxBlocks = int64_t{32} * target.workers;
    if (tiling.filters) {
        constexpr int64_t kMinPiece = 8192;
        CutLines(kMinPiece, int64_t{8} * target.workers, tiling);
        // The buffer holds less than a step when a step begins. The count of its ranks follows it.
        tiling.filter = {std::min(lines * tiling.pieces.count, maxBlocks),
                         static_cast<int32_t>(Tiling::kGpuStep * width / kPacketBytes),
                         static_cast<int32_t>((2 * Tiling::kGpuStep + 1) * rankBytes)};
        if (tiling.pieces.count == 1) {
            return {};
        }
    }
    constexpr int64_t kRunBytes = 32768;
    tiling.run = std::min(static_cast<int64_t>(std::bit_ceil<uint64_t>(tiling.candidates)), kRunBytes / rankBytes);
    const int64_t runs = CeilDiv(tiling.candidates, tiling.run);
    tiling.sort = {std::min(lines * runs, maxBlocks),
                   static_cast<int32_t>(std::clamp<int64_t>(tiling.run / 8, 32, 512)),
                   static_cast<int32_t>(tiling.run * rankBytes)};
    if (runs == 1) {
        return DeclareScratch(info, tiling.filters ? lines * tiling.candidates : 0, rankBytes);
    }
    tiling.merge = GridFor(lines * runs * std::min(tiling.run, tiling.k), target);
    tiling.write = GridFor(lines * tiling.k, target);
    return DeclareScratch(info, lines * tiling.candidates, 2 * rankBytes);
}

Status Tile(const LaunchParam &launch, KernelInfo &info, bool filters)
{
    const auto &param = launch.GetParam<OpParam::TopK>();
    auto &tiling = info.NewTiling<Tiling>();
    const Target &target = launch.GetTarget();
    TakeTileOfLines(launch.GetTile(), launch.GetOutDesc(0).dims, AxisSet().set(AxisOf(launch)), !target.IsCpu(), info);
    tiling = {.lines = Lines::Along(launch, AxisOf(launch), info.GetTile()),
              .k = param.k,
              .largest = param.largest,
              .filters = filters};
    if (launch.GetOutDesc(0).Numel() == 0) {
        return {};
    }
    tiling.pieces = Pieces::Whole(tiling.lines.length);
    tiling.candidates = tiling.lines.length;
    return (target.IsCpu() ? TileForCpu : TileForGpu)(ElementSize(launch.GetInDesc(X).dtype), target, tiling, info);
}

} // namespace

Verdict CheckFilterTopK(const LaunchParam &launch)
{
    const int64_t k = launch.GetParam<OpParam::TopK>().k;
    if (constexpr int64_t kMaxOnGpu = Tiling::kGpuStep / 2; !launch.GetTarget().IsCpu() && k > kMaxOnGpu) {
        return Verdict::Refuse("k is {0}, needs {1} or less", k, kMaxOnGpu);
    }
    const int64_t length = launch.GetInDesc(X).dims[AxisOf(launch)];
    const int64_t minimum = std::max(kMinElementsPerResult * k, kMinFilteredLength);
    return length >= minimum
               ? Verdict::Accept()
               : Verdict::Refuse("the axis has {0} elements, needs {1} or more for this k", length, minimum);
}

Status FilterTopKTiling(const LaunchParam &launch, KernelInfo &info) { return Tile(launch, info, true); }
Status SortTopKTiling(const LaunchParam &launch, KernelInfo &info) { return Tile(launch, info, false); }

} // namespace AsdOps::TopKOp
