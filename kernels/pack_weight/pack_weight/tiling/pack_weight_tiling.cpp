#include "kernels/pack_weight/pack_weight/tiling/pack_weight_tiling.h"

#include <algorithm>

namespace AsdOps::PackWeightOp {
using namespace Mki;

Status PackWeightTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<PackWeightTilingData>();
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    const Dims strides = weight.Strides();
    const PackedLayout layout = PackedLayout::Of(launch.GetOutDesc(0));
    const size_t rowAxis = weight.Rank() - 2;
    tiling.experts = PackedLayout::ExpertsOf(weight);
    tiling.expertStride = rowAxis != 0 ? strides[0] : 0;
    tiling.columns = weight.dims[rowAxis];
    tiling.depth = weight.dims.back();
    tiling.strides = {strides.back(), strides[rowAxis]};
    tiling.layout = layout;
    tiling.chunksPerGroup = std::max<int64_t>(layout.chunksPerGroup, 1);
    tiling.groups = RoundUp(CeilDiv(layout.chunks, tiling.chunksPerGroup), layout.chunksPerGroup != 0 ? 2 : 1);

    const Target &target = launch.GetTarget();
    const int64_t panels = layout.chunks != 0 ? tiling.experts * layout.panels : 0;
    if (target.IsCpu()) {
        tiling.split = SplitWork(panels, 4.0 * static_cast<double>(layout.panelBytes), target);
    } else {
        constexpr int32_t kThreads = 256;
        constexpr int64_t kBlocksPerWorker = 32;
        const int64_t blocks = CeilDiv(panels * tiling.groups * PackedLayout::kPanelColumns, kThreads);
        tiling.launch = {std::min(blocks, kBlocksPerWorker * target.workers), kThreads};
    }
    return {};
}

} // namespace AsdOps::PackWeightOp
