#include "kernels/pack_weight/pack_weight/tiling/pack_weight_tiling.h"

#include <algorithm>

namespace AsdOps {
using namespace Mki;

Status PackWeightTiling(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<PackWeightTilingData>();
    const TensorDesc &weight = launch.GetInDesc(0);
    const Dims strides = weight.Strides();
    const PackedLayout layout = PackedLayout::Of(launch.GetOutDesc(0));
    tiling.columns = weight.dims[0];
    tiling.depth = weight.dims[1];
    tiling.strides = {strides[1], strides[0]};
    tiling.layout = layout;
    tiling.chunksPerGroup = std::max<int64_t>(layout.chunksPerGroup, 1);
    tiling.groups = RoundUp(CeilDiv(layout.chunks, tiling.chunksPerGroup), layout.chunksPerGroup != 0 ? 2 : 1);

    const Target &target = launch.GetTarget();
    const int64_t panels = layout.chunks != 0 ? layout.panels : 0;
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

} // namespace AsdOps
