#pragma once

// What a model keeps of earlier tokens.

#include <array>
#include <cstdint>

#include "examples/llm/config.h"
#include "examples/llm/memory.h"

namespace Llm {

/// Layers with a window have pages of their own. A request takes only as many as its window and a step can span, and
/// fills a page anew once it has left the window.
struct CacheShape {
    Mki::TensorDType dtype = Mki::TENSOR_DTYPE_FLOAT;
    int64_t pageSize = 0;
    int64_t positions = 0;       ///< Of the longest sequence.
    int64_t requests = 0;        ///< The most that run together.
    int64_t statesOfRequest = 1; ///< Slots of linear attention.
    std::array<int64_t, kCacheKinds> pages = {};
    std::array<int64_t, kCacheKinds> maxPagesOfRequest = {};

    int64_t PagesFor(int64_t tokens) const { return (tokens + pageSize - 1) / pageSize; }
    /// Sets the last two, for a cache that holds `tokens`.
    void ShareOut(const ModelConfig &config, int64_t tokens, int64_t tokensOfStep, bool keepsPrefixes);
    /// The tensors of a layer: its keys and values as they are stored, with the scales of int8 ones, or the states of
    /// its convolution and its delta rule.
    std::array<Mki::TensorDesc, 4> DescsOf(const ModelConfig &config, Mixer mixer, Mki::TensorDType activations) const;
};

} // namespace Llm
