#include "kernels/gather/packed/tiling/packed_tiling.h"

#include "asdops/params/gather.h"
#include "kernels/common/packet_walk.h"

namespace AsdOps::GatherOp {
using namespace Mki;

Status PackedGatherTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Dims &x = launch.GetInDesc(X).dims;
    const TensorDesc &y = launch.GetOutDesc(0);
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<PackedGatherTilingData>();
    tiling = {.rows = x[0],
              .depth = x[1],
              .pieces = CeilDiv(x[1], Quant::Piece::kTerms),
              .indices = ValueCheck::OfIndices(launch.GetInDesc(INDICES), x[0],
                                               launch.GetParam<OpParam::Gather>().wrapNegative, target),
              .yRows = FlatView::Of(y, 0, y.Rank() - 1),
              .yStride = y.Strides().back()};
    if (target.IsCpu()) { // a row shares its cache lines with 15 others, so it costs as much as all of them
        tiling.split = SplitWork(tiling.indices.elements, 16.0 * static_cast<double>(x[1]), target);
    } else {
        tiling.launch = GridFor(tiling.indices.elements * tiling.pieces, target);
    }
    return {};
}

} // namespace AsdOps::GatherOp
