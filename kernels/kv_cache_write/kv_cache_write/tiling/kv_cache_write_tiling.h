#pragma once

#include "kernels/common/teams.h"
#include "kernels/common/value_check.h"
#include "kernels/common/work_split.h"

namespace AsdOps::KvCacheWriteOp {

/// The outputs are numbered like the first two.
enum Input : uint8_t { K, V, K_CACHE, V_CACHE, SLOTS, K_SCALES, V_SCALES };
/// The scales of k and v are that many outputs after their caches.
inline constexpr size_t kScalesOutput = 2;

/// k or v, and the cache that it goes to.
struct CachedHeads {
    int64_t count = 0; ///< A token has this many heads, or 0 if there is nothing to write.
    int64_t size = 0;
    Extents fromStrides = {};
    Extents cacheStrides = {};
    Extents scaleStrides = {}; ///< Of an int8 cache.
};
MKI_FIELDS(CachedHeads, count, size, fromStrides, cacheStrides, scaleStrides);

/// The last token of a slot must win.
///
/// - A CPU task has some heads of k and v to itself, and writes their tokens in order.
/// - On a GPU a team writes one head of one token, unless a later token has its slot. Among few tokens it looks for
///   that by itself. Otherwise a first launch leaves the last token of each slot that is in use in the scratch.
struct KvCacheWriteTilingData {
    int64_t tokens = 0;
    int64_t pageSize = 0;
    CachedHeads k = {};
    CachedHeads v = {};
    ValueCheck slots = {};
    WorkSplit split = {}; ///< Tasks divide the heads of k, then those of v.
    LaunchShape findLastTokens = {};
    Teams teams = {};

    MKI_HOST_DEVICE bool IsStored(int64_t slot) const { return slot >= 0 && slots.Allows(slot); }
    /// Returns the offset of the slot's first head in a paged KV cache, or in its scales.
    MKI_HOST_DEVICE int64_t OffsetOf(int64_t slot, const Extents &strides) const
    {
        return slot / pageSize * strides[0] + slot % pageSize * strides[1];
    }
};
MKI_FIELDS(KvCacheWriteTilingData, tokens, pageSize, k, v, slots, split, findLastTokens, teams);

Mki::Status KvCacheWriteTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::KvCacheWriteOp
