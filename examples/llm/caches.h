#pragma once

// What a model keeps of earlier tokens, and how requests share it.

#include <array>
#include <cstdint>
#include <vector>

#include "examples/llm/config.h"
#include "examples/llm/memory.h"

namespace Llm {

/// Layers with a window have pages of their own. A request takes only as many as its window and a step can span, and
/// fills a page anew once it has left the window.
struct CacheShape {
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_FLOAT;
    int64_t pageSize = 0;
    int64_t positions = 0; ///< Of the longest sequence.
    int64_t slots = 0;     ///< Linear attention has a state for each running request.
    std::array<int64_t, kCacheKinds> pages = {};
    std::array<int64_t, kCacheKinds> maxPagesOfRequest = {};

    int64_t PagesFor(int64_t tokens) const { return (tokens + pageSize - 1) / pageSize; }
    /// Sets the last two, for a cache that holds `tokens`.
    void ShareOut(const ModelConfig &config, int64_t tokens, int64_t tokensOfStep);
    /// The two tensors of a layer: its keys and values as they are stored, or the states of its convolution and its
    /// delta rule.
    std::array<Mki::TensorDesc, 2> DescsOf(const ModelConfig &config, Mixer mixer, Mki::TensorDType activations) const;
};

/// What a running request holds.
struct CacheLease {
    std::array<std::vector<int32_t>, kCacheKinds> pages = {};
    int32_t slot = -1;

    /// The page that has an entry of the page table.
    int32_t Page(size_t kind, int64_t entry) const { return pages[kind][entry % std::ssize(pages[kind])]; }
};

class CachePool {
public:
    explicit CachePool(const CacheShape &shape = {});

    /// A lease with room for the pages of that many positions, but none yet.
    CacheLease LeaseFor(int64_t positions) const;
    /// The most positions that a request can have if it runs alone.
    int64_t MaxPositions() const;
    /// Fills the lease, or returns false if too much is taken. Neither this nor the next allocates.
    bool Grant(CacheLease &lease);
    void Release(const CacheLease &lease);

private:
    CacheShape shape_;
    std::array<std::vector<int32_t>, kCacheKinds> freePages_;
    std::vector<int32_t> freeSlots_;
};

} // namespace Llm
