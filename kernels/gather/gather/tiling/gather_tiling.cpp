#include "kernels/gather/gather/tiling/gather_tiling.h"

#include "asdops/params/gather.h"
#include "kernels/common/shapes.h"

namespace AsdOps {
using namespace Mki;
using enum GatherTilingData::Operand;
namespace {

size_t AxisOf(const LaunchParam &launch)
{
    return *ResolveAxis(launch.GetParam<OpParam::Gather>().axis, launch.GetInDesc(0).Rank());
}

Layout GatherLayout(const LaunchParam &launch)
{
    const TensorDesc &y = launch.GetOutDesc(0);
    const TensorDesc &indices = launch.GetInDesc(1);
    const Dims ofX = launch.GetInDesc(0).Strides();
    const Dims ofIndices = indices.Strides();
    const Dims ofPosition = TensorDesc{.dims = indices.dims}.Strides();
    const size_t first = AxisOf(launch);
    const size_t last = first + indices.Rank();

    Layout layout = {.dims = Extents(y.dims), .strides = {Extents(y.Strides())}};
    for (size_t axis = 0; axis < y.Rank(); ++axis) {
        const bool isOfIndices = axis >= first && axis < last;
        layout.strides[X].push_back(isOfIndices ? 0 : ofX[axis < first ? axis : axis + 1 - indices.Rank()]);
        layout.strides[INDICES].push_back(isOfIndices ? ofIndices[axis - first] : 0);
        layout.strides[POSITION].push_back(isOfIndices ? ofPosition[axis - first] : 0);
    }
    return layout.Collapsed();
}

void Tile(const LaunchParam &launch, bool copiesRuns, GatherTilingData &tiling)
{
    const TensorDesc &x = launch.GetInDesc(0);
    const Target &target = launch.GetTarget();
    const size_t axis = AxisOf(launch);
    tiling.layout = GatherLayout(launch);
    tiling.width = ElementSize(x.dtype);
    tiling.extent = x.dims[axis];
    tiling.axisStride = x.Strides()[axis];
    tiling.indices = ValueCheck::OfIndices(launch.GetInDesc(1), tiling.extent,
                                           launch.GetParam<OpParam::Gather>().wrapNegative, target);
    if (!target.IsCpu()) {
        tiling.walk = PacketWalk::Over(tiling.layout, copiesRuns ? kPacketBytes / tiling.width : 1, target);
        return;
    }
    constexpr double kLookUpBytes = 32; // what could be copied in the time of one index
    const auto lookUpsPerElement =
        1 / static_cast<double>(copiesRuns ? std::max<int64_t>(tiling.layout.Columns(), 1) : 1);
    tiling.split = SplitWork(tiling.layout.Count(), 2.0 * tiling.width + kLookUpBytes * lookUpsPerElement, target, 64);
    const auto written = static_cast<double>(tiling.layout.Count() * tiling.width);
    tiling.streams = copiesRuns && ShouldStream(written + std::min(written, static_cast<double>(x.ByteSize())), target);
}

} // namespace

Verdict CheckGatherRuns(const LaunchParam &launch)
{
    const Layout layout = GatherLayout(launch);
    if (layout.Count() <= 1) {
        return Verdict::Accept();
    }
    if (layout.ColumnStride(POSITION) != 0) {
        return Verdict::Refuse("each element of a row of y has its own index");
    }
    if (layout.ColumnStride(X) != 1 || layout.ColumnStride(Y) != 1) {
        return Verdict::Refuse("a slice has stride {0} in x and {1} in y, needs 1", layout.ColumnStride(X),
                               layout.ColumnStride(Y));
    }
    return Verdict::Accept();
}

Status GatherTiling(const LaunchParam &launch, KernelInfo &info)
{
    Tile(launch, true, info.NewTiling<GatherTilingData>());
    return {};
}

Status GatherStridedTiling(const LaunchParam &launch, KernelInfo &info)
{
    Tile(launch, false, info.NewTiling<GatherTilingData>());
    return {};
}

} // namespace AsdOps
