#include <numeric>

#include "asdops/params/ragged_attention.h"
#include "test_utils/ops/shared/attention_samples.h"

namespace Mki::Test::RaggedAttentionOp {
using namespace AttentionSamples;
namespace {

Sample DrawSample(SampleSource &source)
{
    const Draft draft = DrawDraft(source);
    Lengths lengths(source, draft, draft.keys == 0 ? 0 : std::max(draft.keys, draft.queries));
    const bool hasKeyStarts = source.OneIn(2);
    std::vector<int64_t> keyStarts = {0};
    for (int64_t b = 0; b < draft.sequences; ++b) {
        lengths.keys[b] =
            hasKeyStarts ? lengths.keys[b] / source.Integer(1, 2) : lengths.starts[b + 1] - lengths.starts[b];
        keyStarts.push_back(keyStarts.back() + lengths.keys[b]);
    }
    const int64_t keys = keyStarts.back() + source.Integer(0, 1);
    const PagedAttention &param = draft.param;
    Sample sample = {.param =
                         AsdOps::OpParam::RaggedAttention{param.scale, param.causal, param.softcap, param.returnLse},
                     .inputs = {AnyValues(draft.dtype, {lengths.tokens, draft.keyHeads * draft.group, draft.headSize}),
                                AnyValues(draft.cacheDtype, {keys, draft.keyHeads, draft.headSize}),
                                AnyValues(draft.cacheDtype, {keys, draft.keyHeads, draft.valueSize}),
                                {IndexList(lengths.starts, AnyIndexDtype(source))},
                                {hasKeyStarts ? IndexList(keyStarts, AnyIndexDtype(source)) : TensorSpec()},
                                MaybeSinks(source, draft),
                                source.OneIn(3) ? lengths.DrawKeyRanges(source) : SampleInput()}};
    if ((draft.group == 1 || draft.keyHeads == 1) && !sample.inputs[5].spec.desc.IsPresent()) {
        sample.batch = {{1, 1, 1}, 1};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(RaggedAttentionOperation, WithOptionalRows<DrawSample>)

} // namespace Mki::Test::RaggedAttentionOp
