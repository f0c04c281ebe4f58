#include "asdops/params/fill.h"
#include "test_utils/sample.h"

namespace Mki::Test::FillOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.OutputDtype(0);
    Sample sample = {.param = AsdOps::OpParam::Fill{source.Value(dtype), source.Shape(source.Rank()), dtype}};
    if (source.OneIn(2)) {
        sample.inputs = {ExtremeValues(dtype, Dims(source.Index(3), 1))};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(FillOperation, DrawSample)

} // namespace Mki::Test::FillOp
