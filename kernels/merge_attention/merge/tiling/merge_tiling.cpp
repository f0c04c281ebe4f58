#include "kernels/merge_attention/merge/tiling/merge_tiling.h"

#include "kernels/common/scratch.h"

namespace AsdOps::MergeAttentionOp {
using namespace Mki;

Status MergeTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const TensorDesc &y = launch.GetInDesc(Y);
    auto &tiling = info.NewTiling<MergeTilingData>();
    tiling = {y.dims[0], y.dims[1], y.dims[2], y.dims[3]};
    if (launch.GetOutDesc(LSE).Numel() == 0) {
        return {};
    }
    const int64_t headBytes = tiling.valueSize * ElementSize(y.dtype);
    if (!target.IsCpu()) {
        tiling.teams = Teams::For(tiling.tokens * tiling.heads, CeilDiv(headBytes, kPacketBytes), target);
        return {};
    }
    const double ofPart = static_cast<double>(tiling.heads) * static_cast<double>(headBytes + kCacheLineBytes);
    tiling.split = SplitWork(tiling.tokens, ofPart * static_cast<double>(tiling.parts + 1), target);
    ScratchLayout scratch;
    scratch.Add(tiling.parts, tiling.split.tasks * kCacheLineBytes);
    return scratch.Declare(info);
}

} // namespace AsdOps::MergeAttentionOp
