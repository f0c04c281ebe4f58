#include "kernels/shared/lookup/lookup.h"

#include <algorithm>

namespace AsdOps::Lookup {
using namespace Mki;
using enum LookupCall::Operand;

void TileLookup(const LaunchParam &launch, const LookupCall &call, bool copiesRuns, LookupTiling &tiling)
{
    const TensorDesc &x = launch.GetInDesc(kSourceInput);
    const Target &target = launch.GetTarget();
    tiling.layout = Layout{call.layout.dims, call.layout.strides, Extents(TileOfWalk(launch))}.Collapsed();
    tiling.width = ElementSize(x.dtype);
    tiling.extent = x.dims[call.axis];
    tiling.axisStride = x.Strides()[call.axis];
    tiling.indices = ValueCheck::OfIndices(launch.GetInDesc(kIndicesInput), tiling.extent, call.wrapNegative, target);
    if (!target.IsCpu()) {
        tiling.walk = PacketWalk::Over(tiling.layout, copiesRuns ? kPacketBytes / tiling.width : 1, target);
        return;
    }
    constexpr double kLookUpBytes = 32; // what could be copied in the time of one index
    const auto lookUpsPerElement =
        1 / static_cast<double>(copiesRuns ? std::max<int64_t>(tiling.layout.Columns(), 1) : 1);
    tiling.split = SplitWalk(tiling.layout, 2.0 * tiling.width + kLookUpBytes * lookUpsPerElement, target, 64);
    const auto written = static_cast<double>(tiling.layout.Count() * tiling.width);
    tiling.nonTemporalStores =
        copiesRuns &&
        ShouldUseNonTemporalStores(written + std::min(written, static_cast<double>(x.ByteSize())), target);
}

Verdict CheckLookupRuns(const LookupCall &call)
{
    const Layout layout = call.layout.Collapsed();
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

} // namespace AsdOps::Lookup
