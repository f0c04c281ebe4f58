#include "asdops/params/pack_weight.h"
#include "test_utils/ops/shared/weight_samples.h"

namespace Mki::Test::PackWeightOp {
using namespace WeightSamples;
namespace {

using AsdOps::OpParam::PackWeight;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const PackWeight::Format format =
        source.OneOf({PackWeight::PACK_NATIVE, PackWeight::PACK_INT8, PackWeight::PACK_INT4});
    return {.param = PackWeight{format, DrawGroupSize(source)},
            .inputs = {ExtremeValues(dtype, source.Shape(source.Rank(2, 3)))}};
}

} // namespace

MKI_EXPORT_SAMPLES(PackWeightOperation, DrawSample)

} // namespace Mki::Test::PackWeightOp
