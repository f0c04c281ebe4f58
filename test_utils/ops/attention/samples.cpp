#include "asdops/params/attention.h"
#include "test_utils/ops/shared/attention_samples.h"

namespace Mki::Test::AttentionOp {
using namespace AttentionSamples;
namespace {

using AsdOps::OpParam::Attention;

Sample DrawSample(SampleSource &source)
{
    const Draft draft = DrawDraft(source);
    const auto [dtype, cacheDtype, batch, keyHeads, group, queries, keys, headSize, valueSize, param] = draft;
    Sample sample = {.param = Attention{param.scale, param.causal, param.softcap, param.returnLse},
                     .inputs = {AnyValues(dtype, {batch, keyHeads * group, queries, headSize}),
                                AnyValues(cacheDtype, {batch, keyHeads, keys, headSize}),
                                AnyValues(cacheDtype, {batch, keyHeads, keys, valueSize})}};
    if (source.OneIn(2)) {
        const TensorDType maskDtype = source.OneOf({TENSOR_DTYPE_BOOL, TENSOR_DTYPE_BOOL, dtype, TENSOR_DTYPE_FLOAT});
        sample.inputs.push_back(AnyValues(maskDtype, source.BroadcastingTo({batch, keyHeads * group, queries, keys})));
    }
    sample.inputs.resize(4);
    sample.inputs.push_back(MaybeSinks(source, draft));
    return sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(AttentionOperation, WithOptionalRows<DrawSample>)

} // namespace Mki::Test::AttentionOp
