#pragma once

// Which request has which pages and state slots. Full pages are shared between texts that start alike (prefix caching),
// and outlive their requests until their room is needed.

#include <array>
#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "examples/llm/caches.h"

namespace Llm {

/// A node of the tree of prefixes: one full page of each kind, for the text along the path to it.
struct SharedPage {
    std::vector<int64_t> tokens = {};
    std::array<int32_t, kCacheKinds> pages = {};
    int64_t users = 0;
    SharedPage *firstChild = nullptr;
    SharedPage *nextSibling = nullptr;
    SharedPage **siblings = nullptr; ///< The head of the list that it is in.
    std::list<SharedPage>::iterator place = {};
};

/// What a running request holds.
struct CacheLease {
    std::array<std::vector<int32_t>, kCacheKinds> pages = {};
    int32_t firstState = -1;
    bool mayShare = false;
    std::vector<SharedPage *> shared = {}; ///< Its first pages.

    /// The page that has an entry of the page table.
    int32_t Page(size_t kind, int64_t entry) const { return pages[kind][entry % std::ssize(pages[kind])]; }
};

/// Only `LeaseFor` allocates.
class CachePool {
public:
    explicit CachePool(const CacheShape &shape = {}, bool sharesPages = false);

    /// A lease with room for the pages of that many positions, but none yet.
    CacheLease LeaseFor(int64_t positions) const;
    /// The most positions that a request can have if it runs alone.
    int64_t MaxPositions() const;
    /// Fills the lease, starting with the shared pages of `text`, or returns false if too much is taken.
    bool Grant(CacheLease &lease, std::span<const int64_t> text);
    /// Swaps the lease's pages of `text` for shared ones, and shares those that its first `fed` tokens have filled.
    /// Gives the positions that it has now.
    int64_t Share(CacheLease &lease, std::span<const int64_t> text, int64_t fed);
    void Release(CacheLease &lease);

private:
    void Unshare(CacheLease &lease);
    void EvictOldest();
    void FreePage(size_t kind, int32_t page);

    CacheShape shape_;
    bool sharesPages_;
    std::array<std::vector<int32_t>, kCacheKinds> freePages_;
    std::vector<int32_t> freeStates_;
    SharedPage *firstPages_ = nullptr;
    /// Nodes move between these. `idle_` is in the order of release, in which children come before their parents.
    std::list<SharedPage> spare_, busy_, idle_;
};

} // namespace Llm
