#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "examples/llm/config.h"
#include "examples/llm/memory.h"

namespace Llm {

/// How much a step holds.
struct StepSize {
    int64_t tokens = 0;
    int64_t sequences = 0;
    int64_t outputs = 0; ///< Tokens whose logits are wanted.
};

/// An array that the host writes or reads, with its copy on the device.
template <class T> struct Mirror {
    std::span<T> host;
    Mki::Tensor device;
};

/// All that changes from step to step. It is in tensors, so plans and graphs last.
struct Batch {
    Mki::Status Allocate(const StepSize &capacity, int64_t pagesPerSequence, Arena &arena);
    /// Makes everything padding, which touches no cache and draws greedily.
    void Clear();
    Mki::Status Upload(Mki::Stream &stream) const;

    StepSize size;
    // For each token:
    Mirror<int32_t> ids;
    Mirror<int32_t> positions;
    std::array<Mirror<int32_t>, kCacheKinds> slots;
    Mirror<int32_t> writtenStates;
    // For each sequence:
    std::array<Mirror<int32_t>, kCacheKinds> pageTables;
    Mirror<int32_t> readStates;
    Mirror<int32_t> queryStarts;
    Mirror<int32_t> kvLengths;
    // For each output:
    Mirror<int32_t> outputTokens;
    Mirror<float> temperature;
    Mirror<int32_t> topK;
    Mirror<float> topP;
    Mirror<float> minP;
    Mirror<int64_t> rng;
    Mirror<int64_t> drawn;

private:
    /// The arrays lie in one block on either side, so that one copy uploads them. The host's is pinned for a GPU.
    Mki::Buffer host_;
    Mki::Tensor device_;
};

} // namespace Llm
