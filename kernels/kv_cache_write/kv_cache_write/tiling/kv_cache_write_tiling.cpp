#include "kernels/kv_cache_write/kv_cache_write/tiling/kv_cache_write_tiling.h"

#include "kernels/common/scratch.h"

namespace AsdOps::KvCacheWriteOp {
using namespace Mki;
namespace {

CachedHeads HeadsOf(const LaunchParam &launch, size_t input)
{
    const TensorDesc &x = launch.GetInDesc(input);
    const TensorDesc &cache = launch.GetOutDesc(input);
    const bool hasScales = launch.HasInTensor(K_SCALES);
    const TensorDesc &written = hasScales ? launch.GetOutDesc(kScalesOutput + input) : cache;
    if (x.dims[0] == 0 || written.Numel() == 0) {
        return {};
    }
    return {x.dims[1], x.dims[2], BroadcastStrides(x, 3), BroadcastStrides(cache, 4),
            hasScales ? Extents(written.Strides()) : Extents()};
}

} // namespace

Status KvCacheWriteTiling(const LaunchParam &launch, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    const TensorDesc &k = launch.GetInDesc(K);
    const Dims &cache = launch.GetInDesc(K_CACHE).dims;
    const int64_t slots = cache[0] * cache[1];
    auto &tiling = info.NewTiling<KvCacheWriteTilingData>();
    tiling = {.tokens = k.dims[0],
              .pageSize = cache[1],
              .k = HeadsOf(launch, K),
              .v = HeadsOf(launch, V),
              .slots = ValueCheck::OfIndices(launch.GetInDesc(SLOTS), slots + 1, false, target)};
    tiling.slots.low = -1;
    const int64_t heads = tiling.k.count + tiling.v.count;
    const int64_t headBytes = std::max(tiling.k.size, tiling.v.size) * ElementSize(k.dtype);
    if (target.IsCpu()) {
        tiling.split = SplitWork(heads, 2 * static_cast<double>(tiling.tokens * headBytes), target);
        return {};
    }
    tiling.teams = Teams::For(tiling.tokens * heads, CeilDiv(headBytes, kPacketBytes), target);
    // Up to this many tokens, searching the later slots is faster than another launch.
    constexpr int64_t kFewTokens = 256;
    if (tiling.tokens <= kFewTokens || heads == 0) {
        return {};
    }
    tiling.findLastTokens = {1, static_cast<int32_t>(std::min<int64_t>(RoundUp(tiling.tokens, 32), 1024))};
    return DeclareScratch(info, slots, sizeof(int64_t));
}

} // namespace AsdOps::KvCacheWriteOp
