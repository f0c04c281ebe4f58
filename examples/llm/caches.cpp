#include "examples/llm/caches.h"

#include <algorithm>
#include <numeric>

namespace Llm {

using namespace Mki;

void CacheShape::ShareOut(const ModelConfig &config, int64_t tokens, int64_t tokensOfStep)
{
    const int64_t ofWindow = PagesFor(config.window + tokensOfStep - 2) + 1; // it may start anywhere in a page
    for (const Mixer kind : {FULL_ATTENTION, WINDOW_ATTENTION}) {
        const int64_t needed = kind == FULL_ATTENTION ? PagesFor(positions) : std::min(PagesFor(positions), ofWindow);
        maxPagesOfRequest[kind] = config.CountLayers(kind) != 0 ? needed : 0;
        pages[kind] = std::min(PagesFor(tokens), slots * maxPagesOfRequest[kind]);
    }
}

std::array<TensorDesc, 2> CacheShape::DescsOf(const ModelConfig &config, Mixer mixer, TensorDType activations) const
{
    if (const LinearAttentionShape &linear = config.linear; mixer == LINEAR_ATTENTION) {
        return {Desc(activations, {slots, linear.convWidth - 1, linear.Channels()}),
                Desc(TENSOR_DTYPE_FLOAT, {slots, linear.heads, linear.keySize, linear.valueSize})};
    }
    // Within a page each head's keys lie together, since attention reads one head at a time.
    const TensorDesc half = Desc(dtype, {pages[mixer], config.keyHeads, pageSize, config.headSize});
    return {half, half};
}

CachePool::CachePool(const CacheShape &shape) : shape_(shape), freeSlots_(shape.slots)
{
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        freePages_[kind].resize(shape.pages[kind]);
        std::iota(freePages_[kind].rbegin(), freePages_[kind].rend(), 0);
    }
    std::iota(freeSlots_.rbegin(), freeSlots_.rend(), 0);
}

CacheLease CachePool::LeaseFor(int64_t positions) const
{
    CacheLease lease;
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        lease.pages[kind].resize(std::min(shape_.PagesFor(positions), shape_.maxPagesOfRequest[kind]));
    }
    return lease;
}

int64_t CachePool::MaxPositions() const
{
    int64_t positions = shape_.positions;
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        const bool isShort = shape_.pages[kind] < shape_.maxPagesOfRequest[kind];
        positions = isShort ? std::min(positions, shape_.pages[kind] * shape_.pageSize) : positions;
    }
    return positions;
}

bool CachePool::Grant(CacheLease &lease)
{
    const auto take = [](std::vector<int32_t> &free) {
        const int32_t last = free.back();
        free.pop_back();
        return last;
    };
    const auto fits = [](const auto &wanted, const auto &free) { return wanted.size() <= free.size(); };
    if (freeSlots_.empty() || !std::ranges::equal(lease.pages, freePages_, fits)) {
        return false;
    }
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        std::ranges::generate(lease.pages[kind], [&] { return take(freePages_[kind]); });
    }
    lease.slot = take(freeSlots_);
    return true;
}

void CachePool::Release(const CacheLease &lease)
{
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        freePages_[kind].insert(freePages_[kind].end(), lease.pages[kind].rbegin(), lease.pages[kind].rend());
    }
    freeSlots_.push_back(lease.slot);
}

} // namespace Llm
