#include <algorithm>

#include "asdops/params/embedding_backward.h"
#include "test_utils/sample.h"

namespace Mki::Test::EmbeddingBackwardOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims grad = source.Shape(source.Rank(1));
    const Dims indices(grad.begin(), grad.end() - 1);
    constexpr int64_t kMaxOutput = 50'000;
    AsdOps::OpParam::EmbeddingBackward param = {
        .numWeights = source.Extent(std::min<int64_t>(kMaxOutput / (grad.back() + 1), 600)),
        .scaleGradByFreq = source.OneIn(3)};
    if (source.OneIn(3)) {
        param.paddingIdx = source.Integer(0, param.numWeights - 1);
    }
    return {
        .param = param,
        .inputs = {AnyValues(dtype, grad), IndicesInto(source.InputDtype(1, kIndexDtypes), indices, param.numWeights)},
        .dataError = ErrorCode::OUT_OF_RANGE};
}

} // namespace

MKI_EXPORT_SAMPLES(EmbeddingBackwardOperation, DrawSample)

} // namespace Mki::Test::EmbeddingBackwardOp
