#include <algorithm>
#include <optional>

#include "asdops/params/attention.h"
#include "asdops/params/paged_attention.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Attention;
using AsdOps::OpParam::PagedAttention;

struct Draft {
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    TensorDType cacheDtype = TENSOR_DTYPE_UNDEFINED;
    int64_t sequences = 0;
    int64_t keyHeads = 0;
    int64_t group = 0;
    int64_t queries = 0; // the most of a sequence
    int64_t keys = 0;
    int64_t headSize = 0;
    int64_t valueSize = 0;
    PagedAttention param = {};
};

// A decode, whose keys are split, or a chunk of several tiles over several steps of keys.
void GiveRealSizes(SampleSource &source, Draft &draft)
{
    draft.sequences = source.OneOf({1, 2, 9});
    draft.keyHeads = source.OneOf({2, 8});
    draft.group = source.OneOf({1, 4, 7});
    draft.headSize = draft.valueSize = source.OneOf({64, 80, 128, 128, 256});
    draft.queries = source.OneIn(2) ? 1 : source.Integer(20, 300) / draft.sequences;
    draft.keys = draft.queries + source.Integer(300, draft.queries == 1 ? 5000 : 1000);
}

// The work grows with the product of all extents, and an emulated GPU pays for whole tiles, so both have limits.
Draft DrawDraft(SampleSource &source)
{
    const bool isCpu = source.GetTarget().IsCpu();
    const bool isWide = source.Row().family->name == "tensorCores";
    Draft draft = {.dtype = source.InputDtype(0)};
    draft.cacheDtype = draft.dtype == TENSOR_DTYPE_FLOAT ? source.InputDtype(1, kFloatDtypes) : draft.dtype;
    const int64_t elements = source.Shape(1)[0];
    draft.sequences = isCpu ? source.Integer(1, 3) : source.OneOf({1, 1, 2});
    draft.keyHeads = isCpu ? source.Integer(1, 3) : draft.sequences == 1 && source.OneIn(3) ? 2 : 1;
    draft.group = source.OneOf({1, 1, 2, 3, 7});
    const int64_t mostSize = !isCpu && !source.OneIn(5) ? 32 : isWide ? 256 : 160;
    draft.headSize =
        source.OneIn(2) ? std::min(source.OneOf<int64_t>({16, 32, 64, 128, 256}), mostSize) : source.Extent(mostSize);
    draft.valueSize = source.OneIn(2) ? draft.headSize : source.Extent(mostSize);
    const int64_t mostKeys = isCpu ? 1200 : source.OneIn(4) ? (isWide ? 400 : 140) : 20;
    draft.keys = std::min(source.Integer(1, 8) + elements / std::max(draft.headSize, draft.valueSize), mostKeys);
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

Sample DrawDense(SampleSource &source)
{
    const auto [dtype, cacheDtype, batch, keyHeads, group, queries, keys, headSize, valueSize, param] =
        DrawDraft(source);
    Sample sample = {.param = Attention{param.scale, param.causal, param.softcap},
                     .inputs = {AnyValues(dtype, {batch, keyHeads * group, queries, headSize}),
                                AnyValues(cacheDtype, {batch, keyHeads, keys, headSize}),
                                AnyValues(cacheDtype, {batch, keyHeads, keys, valueSize})}};
    if (source.OneIn(2)) {
        const TensorDType maskDtype = source.OneOf({TENSOR_DTYPE_BOOL, TENSOR_DTYPE_BOOL, dtype, TENSOR_DTYPE_FLOAT});
        sample.inputs.push_back(AnyValues(maskDtype, source.BroadcastingTo({batch, keyHeads * group, queries, keys})));
    }
    return sample.BatchOnFirstAxis();
}

SampleInput Listing(TensorDType dtype, const std::vector<Scalar> &values)
{
    return {.spec = {.desc = {.dtype = dtype, .dims = {std::ssize(values)}}, .source = DataSource{values}}};
}

Sample DrawPaged(SampleSource &source)
{
    const Draft draft = DrawDraft(source);
    const int64_t pageSize = source.OneOf({1, 5, 16, 16, 128});
    const int64_t mostKeys = draft.keys == 0 ? 0 : std::max(draft.keys, draft.queries);
    const int64_t entries = (mostKeys + pageSize - 1) / pageSize;
    const int64_t pages = entries + source.Integer(0, 2);
    int64_t tokens = 0;
    std::vector<Scalar> starts = {0};
    std::vector<Scalar> lengths;
    const auto fullest = static_cast<int64_t>(source.Index(draft.sequences));
    for (int64_t b = 0; b < draft.sequences; ++b) {
        const int64_t queries = b == fullest ? draft.queries : source.OneOf<int64_t>({0, 1, draft.queries / 2});
        const int64_t length = b == fullest ? mostKeys : source.Integer(draft.param.causal ? queries : 0, mostKeys);
        starts.emplace_back(tokens += queries);
        lengths.emplace_back(queries == 0 ? -7 : length);
    }
    tokens += draft.queries != 0 && source.OneIn(4) ? 2 : 0;
    const auto indexDtype = [&] { return source.OneOf({TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64}); };
    Sample sample = {.param = draft.param,
                     .inputs = {AnyValues(draft.dtype, {tokens, draft.keyHeads * draft.group, draft.headSize}),
                                AnyValues(draft.cacheDtype, {pages, pageSize, draft.keyHeads, draft.headSize}),
                                AnyValues(draft.cacheDtype, {pages, pageSize, draft.keyHeads, draft.valueSize}),
                                IndicesInto(indexDtype(), {draft.sequences, entries + source.OneOf({0, 1, 9})}, pages),
                                Listing(indexDtype(), starts), Listing(indexDtype(), lengths)},
                     .dataError = ErrorCode::OUT_OF_RANGE};
    // Sequences are no axis of the tensors, so the sweep's batch is the heads. The operation's tests have the rest.
    if (draft.group == 1 || draft.keyHeads == 1) {
        sample.batch = {{1, 2, 2}, 1};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(AttentionOperation, DrawDense)
MKI_EXPORT_SAMPLES(PagedAttentionOperation, DrawPaged)

} // namespace Mki::Test
