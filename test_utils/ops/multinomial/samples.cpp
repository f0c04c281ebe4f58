#include <algorithm>

#include "asdops/params/multinomial.h"
#include "test_utils/sample.h"

namespace Mki::Test::MultinomialOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.OneIn(4) ? 1 : 2);
    AsdOps::OpParam::Multinomial param = {.randSeed = static_cast<uint32_t>(source.Integer(0, UINT32_MAX)),
                                          .replacement = source.OneIn(2)};
    param.numSamples = static_cast<uint32_t>(source.Extent(std::min<int64_t>(dims.back(), param.replacement ? 70 : 9)));
    Sample sample = {.param = param, .inputs = {AnyValues(dtype, dims)}, .dataError = ErrorCode::INVALID_ARGUMENT};
    sample.inputs[0].spec.source = RandomSource{0, 2};
    sample.inputs[0].specials.emplace_back(-1);
    if (!source.OneIn(3)) {
        const Dims rng = dims.size() == 2 ? Dims{dims[0], 2} : Dims{2};
        sample.inputs.push_back(ValuesBetween(TENSOR_DTYPE_INT64, rng, INT64_MIN, INT64_MAX));
        if (dims.size() == 2) {
            sample.BatchOnFirstAxis();
        }
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(MultinomialOperation, DrawSample)

} // namespace Mki::Test::MultinomialOp
