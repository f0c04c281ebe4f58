#pragma once

#include <algorithm>
#include <optional>

#include "asdops/params/paged_attention.h"
#include "test_utils/sample.h"

namespace Mki::Test::AttentionSamples {

using AsdOps::OpParam::PagedAttention;

struct Draft {
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    TensorDType cacheDtype = TENSOR_DTYPE_UNDEFINED;
    int64_t sequences = 0;
    int64_t keyHeads = 0;
    int64_t group = 0;
    int64_t queries = 0; // the maximum for one sequence
    int64_t keys = 0;
    int64_t headSize = 0;
    int64_t valueSize = 0;
    PagedAttention param = {};
};

/// Draws either a decode that is long enough for split-KV, or a prefill of several tiles over several blocks of keys.
inline void GiveRealSizes(SampleSource &source, Draft &draft)
{
    draft.sequences = source.OneOf({1, 2, 9});
    draft.keyHeads = source.OneOf({2, 8});
    draft.group = source.OneOf({1, 4, 7});
    draft.headSize = draft.valueSize = source.OneOf({64, 80, 128, 128, 256});
    draft.queries = source.OneIn(2) ? 1 : source.Integer(20, 300) / draft.sequences;
    draft.keys = draft.queries + source.Integer(300, draft.queries == 1 ? 5000 : 1000);
}

/// The work grows with the product of all extents, and an emulated GPU pays for whole tiles, so both have limits.
inline Draft DrawDraft(SampleSource &source)
{
    const bool isCpu = source.GetTarget().IsCpu();
    const bool isWide = source.Row().family->name == "tensorCores";
    Draft draft = {.dtype = source.InputDtype(0)};
    draft.cacheDtype = draft.dtype == TENSOR_DTYPE_FLOAT ? source.InputDtype(1, kFloatDtypes) : draft.dtype;
    const int64_t elements = source.Shape(1)[0];
    draft.sequences = isCpu ? source.Integer(1, 3) : source.OneOf({1, 1, 2});
    draft.keyHeads = isCpu ? source.Integer(1, 3) : draft.sequences == 1 && source.OneIn(3) ? 2 : 1;
    draft.group = source.OneOf({1, 1, 2, 3, 7});
    const int64_t maxSize = !isCpu && !source.OneIn(5) ? 32 : isWide ? 256 : 160;
    draft.headSize =
        source.OneIn(2) ? std::min(source.OneOf<int64_t>({16, 32, 64, 128, 256}), maxSize) : source.Extent(maxSize);
    draft.valueSize = source.OneIn(2) ? draft.headSize : source.Extent(maxSize);
    const int64_t maxKeys = isCpu ? 1200 : source.OneIn(4) ? (isWide ? 400 : 140) : 20;
    draft.keys = std::min(source.Integer(1, 8) + elements / std::max(draft.headSize, draft.valueSize), maxKeys);
    const int64_t rows = source.Extent(isCpu || isWide ? 70 : 6);
    draft.queries = source.OneIn(3) ? 1 : (rows + draft.group - 1) / draft.group;
    if (source.WantsRealSizes()) {
        GiveRealSizes(source, draft);
    }
    if (elements == 0) {
        *source.OneOf({&draft.sequences, &draft.keyHeads, &draft.group, &draft.queries, &draft.keys, &draft.headSize,
                       &draft.valueSize}) = 0;
    }
    draft.param = {.scale = source.OneIn(4) ? std::optional(source.OneOf({0.05F, -0.1F})) : std::nullopt,
                   .causal = !source.OneIn(3),
                   .window = source.OneIn(3) ? source.Extent(draft.keys) : 0,
                   .softcap = source.OneIn(4) ? 5.0F : 0};
    return draft;
}

} // namespace Mki::Test::AttentionSamples
