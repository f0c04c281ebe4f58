#include "asdops/params/activation.h"
#include "test_utils/sample.h"

namespace Mki::Test::ActivationOp {
namespace {

using AsdOps::OpParam::Activation;

Sample DrawSample(SampleSource &source)
{
    const auto type = source.Variant<Activation::ActivationType>();
    const bool isGated = type == Activation::ACTIVATION_SWIGLU || type == Activation::ACTIVATION_GEGLU ||
                         type == Activation::ACTIVATION_GEGLU_ERF;
    const bool hasHalves = isGated && source.OneIn(2);
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(hasHalves ? 1 : 0));
    if (hasHalves) {
        dims.back() *= 2;
    }
    Activation param = {type};
    if (type == Activation::ACTIVATION_SWIGLU && source.OneIn(2)) {
        param = {type, source.OneOf({1.702F, -0.3F}), source.OneIn(3) ? std::nullopt : std::optional(3.0F),
                 source.OneOf({0.0F, 1.0F})};
    }
    Sample sample = {.param = param, .inputs = {ExtremeValues(dtype, dims)}};
    if (isGated && !hasHalves) {
        sample.inputs.push_back(sample.inputs[0]);
    }
    if (source.OneIn(3)) {
        sample.inputs[0].spec.source = RandomSource{-16, 16};
    }
    return hasHalves && dims.size() == 1 ? sample : sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(ActivationOperation, DrawSample)

} // namespace Mki::Test::ActivationOp
