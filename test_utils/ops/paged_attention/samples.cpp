#include <algorithm>
#include <vector>

#include "test_utils/ops/shared/attention_samples.h"

namespace Mki::Test::PagedAttentionOp {
using namespace AttentionSamples;
namespace {

SampleInput Listing(TensorDType dtype, const std::vector<Scalar> &values)
{
    return {.spec = {.desc = {.dtype = dtype, .dims = {std::ssize(values)}}, .source = DataSource{values}}};
}

Sample DrawSample(SampleSource &source)
{
    const Draft draft = DrawDraft(source);
    const int64_t pageSize = source.OneOf({1, 5, 16, 16, 128});
    const int64_t maxKeys = draft.keys == 0 ? 0 : std::max(draft.keys, draft.queries);
    const int64_t entries = (maxKeys + pageSize - 1) / pageSize;
    const int64_t pages = entries + source.Integer(0, 2);
    int64_t tokens = 0;
    std::vector<Scalar> starts = {0};
    std::vector<Scalar> lengths;
    const auto fullest = static_cast<int64_t>(source.Index(draft.sequences));
    for (int64_t b = 0; b < draft.sequences; ++b) {
        const int64_t queries = b == fullest ? draft.queries : source.OneOf<int64_t>({0, 1, draft.queries / 2});
        const int64_t length = b == fullest ? maxKeys : source.Integer(draft.param.causal ? queries : 0, maxKeys);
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
    // No tensor axis counts sequences, so the sweep uses the heads as its batch. tests/ops covers batches of sequences.
    if (draft.group == 1 || draft.keyHeads == 1) {
        sample.batch = {{1, 2, 2}, 1};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(PagedAttentionOperation, DrawSample)

} // namespace Mki::Test::PagedAttentionOp
