#include <algorithm>
#include <limits>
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
    const bool hasScales = source.Row().family->name == "tiled" && source.OneIn(3);
    for (size_t cache = 1; cache <= 2 && hasScales; ++cache) {
        sample.inputs[cache] = ValuesBetween(TENSOR_DTYPE_INT8, sample.inputs[cache].spec.desc.dims, -128, 127);
        sample.inputs.push_back(ValuesBetween(TENSOR_DTYPE_FLOAT, {pages, pageSize, draft.keyHeads}, 0.001, 0.03));
        sample.inputs.back().specials = {0.0, std::numeric_limits<double>::quiet_NaN()};
    }
    // No tensor axis counts sequences, so the sweep uses the heads as its batch. tests/ops covers batches of sequences.
    if (draft.group == 1 || draft.keyHeads == 1) {
        sample.batch = {{1, 2, 2}, 1};
        sample.batch.inputs.resize(sample.inputs.size());
        if (sample.inputs[6].spec.desc.IsPresent()) {
            sample.batch.inputs[6] = 0;
        }
        std::fill(sample.batch.inputs.begin() + 8, sample.batch.inputs.end(), 2);
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(PagedAttentionOperation, WithOptionalRows<DrawSample>)

} // namespace Mki::Test::PagedAttentionOp
