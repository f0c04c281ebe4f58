#pragma once

#include <array>
#include <cstdint>

#include "examples/llm/config.h"
#include "examples/llm/mirrors.h"

namespace Llm {

/// How much a step holds.
struct StepSize {
    int64_t tokens = 0;
    int64_t sequences = 0;
    int64_t outputs = 0; ///< Tokens whose logits are wanted.
};

/// All that changes from step to step. It is in tensors, so plans and graphs last.
struct Batch {
    Mki::Status Allocate(const StepSize &capacity, int64_t pagesPerSequence, Arena &arena);
    /// Makes everything padding, which touches no cache and draws greedily.
    void Clear();
    Mki::Status Upload(Mki::Stream &stream) const { return block_.Upload(stream); }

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
    MirrorBlock block_;
};

} // namespace Llm
