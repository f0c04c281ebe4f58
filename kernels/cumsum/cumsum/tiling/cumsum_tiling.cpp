#include "kernels/cumsum/cumsum/tiling/cumsum_tiling.h"

#include "asdops/params/cumsum.h"
#include "kernels/common/scratch.h"
#include "kernels/common/shapes.h"

namespace AsdOps::CumsumOp {
using namespace Mki;
namespace {

size_t AxisOf(const LaunchParam &launch)
{
    return *ResolveAxis(launch.GetParam<OpParam::Cumsum>().axis, launch.GetInDesc(X).Rank());
}

int64_t StrideOf(const LaunchParam &launch) { return launch.GetInDesc(X).Strides()[AxisOf(launch)]; }

int64_t MinPieceLength(bool isInner, const Target &target)
{
    if (target.IsCpu()) {
        return 8192;
    }
    return isInner ? 2048 : 256;
}

Status Tile(const LaunchParam &launch, KernelInfo &info, bool isInner, bool isSplit)
{
    const auto &param = launch.GetParam<OpParam::Cumsum>();
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<CumsumTilingData>();
    TakeTileOfLines(launch.GetTile(), launch.GetOutDesc(0).dims, AxisSet().set(AxisOf(launch)),
                    isSplit || !target.IsCpu(), info);
    tiling = {.lines = Lines::Along(launch, AxisOf(launch), info.GetTile()),
              .exclusive = param.exclusive,
              .isInner = isInner,
              .isSplit = isSplit};
    Lines &lines = tiling.lines;
    if (launch.GetInDesc(X).Numel() == 0) {
        return {};
    }
    for (size_t operand = 0; operand < lines.steps.size(); ++operand) {
        tiling.firsts.push_back(param.reverse ? (lines.length - 1) * lines.steps[operand] : 0);
        lines.steps[operand] *= param.reverse ? -1 : 1;
    }
    // These are enough pieces for one line to occupy the largest device.
    const int64_t maximum = target.IsCpu() ? 256 : 4096;
    tiling.pieces = isSplit || (isInner && target.IsCpu())
                        ? Pieces::Of(lines.length, MinPieceLength(isInner, target), maximum)
                        : Pieces::Whole(lines.length);

    const int64_t items = isSplit ? lines.count * tiling.pieces.count : lines.count;
    if (!lines.starts.tile.empty()) {
        tiling.split = SplitTiles(lines.starts.Steps(), target);
    } else if (target.IsCpu()) {
        constexpr double kCostBytes = 16; // scanning an element takes as long as moving this much
        constexpr int64_t kLineElements = 16;
        tiling.split = SplitWork(items, kCostBytes * static_cast<double>(isSplit ? tiling.pieces.length : lines.length),
                                 target, isInner ? 1 : kLineElements);
    } else {
        const int64_t packets = CeilDiv(lines.length, kPacketBytes / ElementSize(launch.GetInDesc(X).dtype));
        tiling.teams = Teams::For(items, isInner ? packets : 1, target);
        if (isSplit) {
            tiling.lineTeams = Teams::For(lines.count, tiling.pieces.count / 4, target);
        }
    }
    return DeclareScratch(info, isSplit ? items : 0, CumsumTilingData::kTotalBytes);
}

} // namespace

Verdict CheckInnerCumsum(const LaunchParam &launch)
{
    const int64_t stride = StrideOf(launch);
    return stride == 1 ? Verdict::Accept() : Verdict::Refuse("the axis has stride {0}, needs 1", stride);
}

Verdict CheckSplitCumsum(const LaunchParam &launch)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const int64_t length = x.dims[AxisOf(launch)];
    if (const int64_t minimum = 2 * MinPieceLength(StrideOf(launch) == 1, launch.GetTarget()); length < minimum) {
        return Verdict::Refuse("the axis has {0} elements, needs {1} or more", length, minimum);
    }
    if (!launch.GetTarget().IsCpu()) {
        return Verdict::Accept();
    }
    // Splitting reads memory twice, which pays only if threads would otherwise be idle.
    constexpr int64_t kMaxLines = 16;
    const int64_t lines = x.Numel() / length;
    return lines <= kMaxLines ? CheckInnerCumsum(launch)
                              : Verdict::Refuse("there are {0} lines, needs {1} or fewer", lines, kMaxLines);
}

Status InnerCumsumTiling(const LaunchParam &launch, KernelInfo &info) { return Tile(launch, info, true, false); }
Status OuterCumsumTiling(const LaunchParam &launch, KernelInfo &info) { return Tile(launch, info, false, false); }
Status SplitCumsumTiling(const LaunchParam &launch, KernelInfo &info)
{
    return Tile(launch, info, StrideOf(launch) == 1, true);
}

} // namespace AsdOps::CumsumOp
