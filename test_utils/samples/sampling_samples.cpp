#include <algorithm>

#include "asdops/params/multinomial.h"
#include "asdops/params/sample.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

Sample DrawMultinomial(SampleSource &source)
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

// Often absent. The specials are the ends of a setting's range, and values past them.
SampleInput Setting(SampleSource &source, TensorDType dtype, int64_t rows, Scalar low, Scalar high)
{
    SampleInput setting = ValuesBetween(dtype, {rows}, low, high);
    setting.specials = ExtremeValues(dtype, {}).specials;
    setting.specials.insert(setting.specials.end(), 8, 0);
    return source.OneIn(3) ? SampleInput() : setting;
}

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const int64_t elements = source.Shape(1)[0];
    const int64_t rows = elements == 0 ? 0 : source.Integer(1, 3);
    const int64_t tokens = rows == 0 ? 5 : std::max<int64_t>(elements / rows, 1);
    Sample sample = {.param = AsdOps::OpParam::Sample{static_cast<uint32_t>(source.Integer(0, UINT32_MAX))},
                     .inputs = {ExtremeValues(dtype, {rows, tokens}),
                                Setting(source, TENSOR_DTYPE_FLOAT, rows, 0.05, 2),
                                Setting(source, source.InputDtype(2, kIndexDtypes), rows, 0, source.Extent(2 * tokens)),
                                Setting(source, TENSOR_DTYPE_FLOAT, rows, 0.3, 1),
                                Setting(source, TENSOR_DTYPE_FLOAT, rows, 0, 0.1)},
                     .dataError = ErrorCode::INVALID_ARGUMENT};
    if (!source.OneIn(3)) {
        sample.inputs.push_back(ValuesBetween(TENSOR_DTYPE_INT64, {rows, 2}, INT64_MIN, INT64_MAX));
        for (const SampleInput &input : sample.inputs) {
            sample.batch.inputs.push_back(input.spec.desc.IsPresent() ? std::optional<size_t>(0) : std::nullopt);
        }
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(MultinomialOperation, DrawMultinomial)
MKI_EXPORT_SAMPLES(SampleOperation, DrawSample)

} // namespace Mki::Test
