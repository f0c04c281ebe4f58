#include "asdops/params/activation.h"
#include "test_utils/sample.h"

namespace Mki::Test::ActivationOp {
namespace {

using AsdOps::OpParam::Activation;

Sample DrawSample(SampleSource &source)
{
    const auto type = source.Variant<Activation::ActivationType>();
    const bool isGated = type == Activation::ACTIVATION_SWIGLU || type == Activation::ACTIVATION_GEGLU;
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(isGated ? 1 : 0));
    if (isGated) {
        dims.back() *= 2;
    }
    Sample sample = {.param = Activation{type}, .inputs = {ExtremeValues(dtype, dims)}};
    if (source.OneIn(3)) {
        sample.inputs[0].spec.source = RandomSource{-16, 16};
    }
    return isGated && dims.size() == 1 ? sample : sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(ActivationOperation, DrawSample)

} // namespace Mki::Test::ActivationOp
