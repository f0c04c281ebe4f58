#pragma once

#include <algorithm>
#include <optional>

#include "asdops/params/paged_attention.h"
#include "test_utils/ops/shared/index_lists.h"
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
    if (isWide && source.OneIn(8)) { // latent attention
        draft.headSize = source.OneOf({576, 300});
        draft.valueSize = source.OneOf({512, 40});
        draft.keys = std::min<int64_t>(draft.keys, 70);
        draft.queries = std::min<int64_t>(draft.queries, 3);
    }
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
                   .softcap = source.OneIn(4) ? 5.0F : 0,
                   .returnLse = source.OneIn(4)};
    return draft;
}

/// A processor may lack the instructions of `bf16Dots`.
template <SampleGenerator Draw> Sample WithOptionalRows(SampleSource &source)
{
    Sample sample = Draw(source);
    sample.isRowOptional = source.Row().family->name == "bf16Dots";
    return sample;
}

inline SampleInput MaybeSinks(SampleSource &source, const Draft &draft)
{
    const TensorDType dtype = source.OneOf({draft.dtype, TENSOR_DTYPE_FLOAT});
    return source.OneIn(3) ? ValuesBetween(dtype, {draft.keyHeads * draft.group}, -4, 12) : SampleInput();
}

inline TensorDType AnyIndexDtype(SampleSource &source)
{
    return source.OneOf({TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64});
}

/// Sequences of which one has all the queries and keys of the draft.
struct Lengths {
    std::vector<int64_t> starts = {0};
    std::vector<int64_t> keys = {};
    int64_t tokens = 0; ///< Sometimes with padding.

    Lengths(SampleSource &source, const Draft &draft, int64_t maxKeys)
    {
        const auto fullest = static_cast<int64_t>(source.Index(draft.sequences));
        for (int64_t b = 0; b < draft.sequences; ++b) {
            const int64_t queries = b == fullest ? draft.queries : source.OneOf<int64_t>({0, 1, draft.queries / 2});
            keys.push_back(b == fullest ? maxKeys : source.Integer(draft.param.causal ? queries : 0, maxKeys));
            starts.push_back(tokens += queries);
        }
        tokens += draft.queries != 0 && source.OneIn(4) ? 2 : 0;
    }

    /// A band, or any ranges at all.
    SampleInput DrawKeyRanges(SampleSource &source) const
    {
        const int64_t reach = source.OneIn(2) ? source.Extent(100) : 0;
        std::vector<int64_t> ranges;
        for (size_t b = 0; b < keys.size(); ++b) {
            for (int64_t key = keys[b] - (starts[b + 1] - starts[b]); key < keys[b]; ++key) {
                const int64_t first = reach != 0 ? std::max<int64_t>(key - reach, 0) : source.Integer(-1, keys[b]);
                ranges.insert(ranges.end(), {first, reach != 0 ? std::clamp(key + reach, first, keys[b])
                                                               : source.Integer(first, keys[b])});
            }
        }
        ranges.resize(2 * tokens, -7);
        return {IndexList(ranges, AnyIndexDtype(source), {tokens, 2})};
    }
};

} // namespace Mki::Test::AttentionSamples
