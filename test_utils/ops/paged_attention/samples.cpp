#include <algorithm>
#include <vector>

#include "test_utils/ops/shared/attention_samples.h"

namespace Mki::Test::PagedAttentionOp {
using namespace AttentionSamples;
namespace {

Sample DrawSample(SampleSource &source)
{
    const Draft draft = DrawDraft(source);
    const int64_t pageSize = source.OneOf({1, 5, 16, 16, 128});
    const int64_t maxKeys = draft.keys == 0 ? 0 : std::max(draft.keys, draft.queries);
    const int64_t entries = (maxKeys + pageSize - 1) / pageSize;
    const int64_t pages = entries + source.Integer(0, 2);
    Lengths lengths(source, draft, maxKeys);
    const SampleInput ranges =
        draft.param.window == 0 && source.OneIn(3) ? lengths.DrawKeyRanges(source) : SampleInput();
    for (int64_t b = 0; b < draft.sequences; ++b) {
        lengths.keys[b] = lengths.starts[b] == lengths.starts[b + 1] ? -7 : lengths.keys[b];
    }
    Sample sample = {
        .param = draft.param,
        .inputs = {AnyValues(draft.dtype, {lengths.tokens, draft.keyHeads * draft.group, draft.headSize}),
                   AnyValues(draft.cacheDtype, {pages, pageSize, draft.keyHeads, draft.headSize}),
                   AnyValues(draft.cacheDtype, {pages, pageSize, draft.keyHeads, draft.valueSize}),
                   IndicesInto(AnyIndexDtype(source), {draft.sequences, entries + source.OneOf({0, 1, 9})}, pages),
                   {IndexList(lengths.starts, AnyIndexDtype(source))},
                   {IndexList(lengths.keys, AnyIndexDtype(source))},
                   MaybeSinks(source, draft),
                   ranges},
        .dataError = ErrorCode::OUT_OF_RANGE};
    // No tensor axis counts sequences, so the sweep uses the heads as its batch. tests/ops covers batches of sequences.
    if (draft.group == 1 || draft.keyHeads == 1) {
        sample.batch = {{1, 2, 2}, 1};
        if (sample.inputs[6].spec.desc.IsPresent()) {
            sample.batch.inputs.insert(sample.batch.inputs.end(), {std::nullopt, std::nullopt, std::nullopt, 0});
        }
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(PagedAttentionOperation, DrawSample)

} // namespace Mki::Test::PagedAttentionOp
