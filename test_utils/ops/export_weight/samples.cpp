#include "asdops/params/export_weight.h"
#include "test_utils/ops/shared/weight_samples.h"

namespace Mki::Test::ExportWeightOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0, kFloatDtypes);
    const Dims dims = source.Shape(source.Rank(2, 3));
    return {.param = AsdOps::OpParam::ExportWeight(), .inputs = {WeightSamples::DrawPackedWeight(source, dtype, dims)}};
}

} // namespace

MKI_EXPORT_SAMPLES(ExportWeightOperation, DrawSample)

} // namespace Mki::Test::ExportWeightOp
