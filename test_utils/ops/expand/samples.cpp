#include "asdops/params/expand.h"
#include "test_utils/ops/shared/copy_samples.h"

namespace Mki::Test::ExpandOp {
using namespace CopySamples;
namespace {

using AsdOps::OpParam::Expand;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank());
    const Dims x = source.BroadcastingTo(dims);
    Sample sample = {.inputs = {InputFor(source, dtype, x)}};
    if (!x.empty() && x.size() == dims.size() && x[0] == dims[0]) {
        dims[0] = 1;
        sample.batch.inputs = {0};
    }
    sample.param = Expand{dims};
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(ExpandOperation, DrawSample)

} // namespace Mki::Test::ExpandOp
