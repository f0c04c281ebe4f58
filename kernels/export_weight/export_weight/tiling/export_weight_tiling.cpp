#include "kernels/export_weight/export_weight/tiling/export_weight_tiling.h"

#include "kernels/common/packet_walk.h"
#include "kernels/shared/quant/packed_matrix.h"

namespace AsdOps::ExportWeightOp {
using namespace Mki;

Status ExportWeightTiling(const LaunchParam &launch, KernelInfo &info)
{
    const TensorDesc &packed = launch.GetInDesc(PACKED);
    const TensorDesc &codes = launch.GetOutDesc(0);
    auto &tiling = info.NewTiling<ExportWeightTilingData>();
    tiling = {.rows = packed.dims[packed.Rank() - 2],
              .depth = packed.dims.back(),
              .blocks = CeilDiv(packed.dims.back(), packed.IsQuantised() ? packed.groupSize : Quant::Piece::kTerms),
              .outRows = FlatView::Of(codes, 0, codes.Rank() - 1),
              .outStride = codes.Strides().back()};
    tiling.allRows = tiling.depth != 0 ? PackedLayout::ExpertsOf(packed) * tiling.rows : 0;
    if (const Target &target = launch.GetTarget(); target.IsCpu()) {
        tiling.split = SplitWork(tiling.allRows, 16.0 * static_cast<double>(tiling.depth), target);
    } else {
        tiling.launch = GridFor(tiling.allRows * tiling.blocks, target);
    }
    return {};
}

} // namespace AsdOps::ExportWeightOp
