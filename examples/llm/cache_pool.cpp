#include "examples/llm/cache_pool.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace Llm {
namespace {

constexpr int32_t kNoPage = -1;

int32_t TakeLast(std::vector<int32_t> &numbers)
{
    const int32_t last = numbers.back();
    numbers.pop_back();
    return last;
}

} // namespace

CachePool::CachePool(const CacheShape &shape, bool sharesPages) : shape_(shape), sharesPages_(sharesPages)
{
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        freePages_[kind].resize(shape.pages[kind]);
        std::iota(freePages_[kind].rbegin(), freePages_[kind].rend(), 0);
    }
    for (int64_t request = shape.requests; request-- > 0;) {
        freeStates_.push_back(static_cast<int32_t>(request * shape.statesOfRequest));
    }
    spare_.resize(sharesPages ? std::ranges::max(shape.pages) : 0, {.tokens = std::vector<int64_t>(shape.pageSize)});
}

CacheLease CachePool::LeaseFor(int64_t positions) const
{
    const int64_t entries = shape_.PagesFor(positions);
    CacheLease lease = {.mayShare = sharesPages_};
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        const int64_t count = std::min(entries, shape_.maxPagesOfRequest[kind]);
        lease.pages[kind].resize(count, kNoPage);
        lease.mayShare = lease.mayShare && (count == 0 || count == entries); // or a window would overwrite them
    }
    lease.shared.reserve(entries);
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

bool CachePool::Grant(CacheLease &lease, std::span<const int64_t> text)
{
    if (freeStates_.empty()) {
        return false;
    }
    Share(lease, text, 0);
    const auto fits = [&](const auto &wanted, const auto &free) {
        return wanted.size() <= lease.shared.size() + free.size() + idle_.size();
    };
    if (!std::ranges::equal(lease.pages, freePages_, fits)) {
        Unshare(lease);
        return false;
    }
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        for (int32_t &page : lease.pages[kind] | std::views::drop(lease.shared.size())) {
            if (freePages_[kind].empty()) {
                EvictOldest();
            }
            page = TakeLast(freePages_[kind]);
        }
    }
    lease.firstState = TakeLast(freeStates_);
    return true;
}

int64_t CachePool::Share(CacheLease &lease, std::span<const int64_t> text, int64_t fed)
{
    const int64_t size = shape_.pageSize;
    for (int64_t entry = std::ssize(lease.shared); lease.mayShare && (entry + 1) * size <= std::ssize(text); ++entry) {
        const std::span tokens = text.subspan(entry * size, size);
        SharedPage *&siblings = entry == 0 ? firstPages_ : lease.shared.back()->firstChild;
        SharedPage *page = siblings;
        while (page != nullptr && !std::ranges::equal(page->tokens, tokens)) {
            page = page->nextSibling;
        }
        const bool isNew = page == nullptr;
        if (isNew && (entry + 1) * size > fed) {
            break;
        }
        if (isNew) {
            page = &spare_.front();
            page->place = spare_.begin();
            page->siblings = &siblings;
            page->nextSibling = std::exchange(siblings, page);
            std::ranges::copy(tokens, page->tokens.begin());
        }
        for (size_t kind = 0; kind < kCacheKinds; ++kind) {
            int32_t absent = kNoPage;
            int32_t &own = lease.pages[kind].empty() ? absent : lease.pages[kind][entry];
            if (isNew) {
                page->pages[kind] = own;
            } else {
                FreePage(kind, std::exchange(own, page->pages[kind]));
            }
        }
        if (page->users++ == 0) {
            busy_.splice(busy_.end(), isNew ? spare_ : idle_, page->place);
        }
        lease.shared.push_back(page);
    }
    return std::max(fed, std::ssize(lease.shared) * size);
}

void CachePool::Release(CacheLease &lease)
{
    Unshare(lease);
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        for (const int32_t page : std::views::reverse(lease.pages[kind])) {
            FreePage(kind, page);
        }
    }
    freeStates_.push_back(lease.firstState);
}

void CachePool::Unshare(CacheLease &lease)
{
    for (std::vector<int32_t> &pages : lease.pages) {
        std::ranges::fill(pages | std::views::take(lease.shared.size()), kNoPage);
    }
    for (SharedPage *page : std::views::reverse(lease.shared)) {
        if (--page->users == 0) {
            idle_.splice(idle_.end(), busy_, page->place);
        }
    }
    lease.shared.clear();
}

void CachePool::EvictOldest()
{
    SharedPage &oldest = idle_.front();
    SharedPage **link = oldest.siblings;
    while (*link != &oldest) {
        link = &(*link)->nextSibling;
    }
    *link = oldest.nextSibling;
    for (size_t kind = 0; kind < kCacheKinds; ++kind) {
        FreePage(kind, oldest.pages[kind]);
    }
    spare_.splice(spare_.end(), idle_, oldest.place);
}

void CachePool::FreePage(size_t kind, int32_t page)
{
    if (page != kNoPage) {
        freePages_[kind].push_back(page);
    }
}

} // namespace Llm
