#include "kernels/rope/rope/tiling/rope_tiling.h"

#include "asdops/params/rope.h"

namespace AsdOps::RopeOp {
using namespace Mki;
namespace {

RopeHeads HeadsOf(const LaunchParam &launch, size_t input)
{
    if (!launch.HasInTensor(input) || launch.GetInDesc(input).Numel() == 0) {
        return {};
    }
    const TensorDesc &x = launch.GetInDesc(input);
    return {x.dims[1], Extents(x.Strides()), Extents(launch.GetOutDesc(input).Strides())};
}

} // namespace

Status RopeTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const TensorDesc &q = launch.GetInDesc(Q);
    const TensorDesc &cos = launch.GetInDesc(COS);
    auto &tiling = info.NewTiling<RopeTilingData>();
    tiling = {.headSize = q.dims[2],
              .pairs = cos.dims[1],
              .pairsHalves = launch.GetParam<OpParam::Rope>().pairing == OpParam::Rope::ROPE_HALVES,
              .q = HeadsOf(launch, Q),
              .k = HeadsOf(launch, K),
              .cosStrides = Extents(cos.Strides()),
              .sinStrides = Extents(launch.GetInDesc(SIN).Strides()),
              .positions = ValueCheck::OfIndices(launch.GetInDesc(POSITIONS), cos.dims[0], false, target)};
    const int64_t heads = tiling.q.count + tiling.k.count;
    const int64_t headBytes = tiling.headSize * ElementSize(q.dtype);
    if (target.IsCpu()) {
        tiling.split = SplitWork(q.dims[0], 2 * static_cast<double>(heads * headBytes), target);
    } else {
        tiling.teams = Teams::For(q.dims[0] * heads, CeilDiv(headBytes, 2 * kPacketBytes), target);
    }
    return {};
}

} // namespace AsdOps::RopeOp
