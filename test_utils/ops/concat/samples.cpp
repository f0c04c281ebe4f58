#include "asdops/params/concat.h"
#include "test_utils/ops/shared/copy_samples.h"

namespace Mki::Test::ConcatOp {
using namespace CopySamples;
namespace {

using AsdOps::OpParam::Concat;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    Sample sample = {Concat{source.EitherSign(axis, dims.size())}};
    for (const int64_t size : CutsOf(source, dims[axis])) {
        dims[axis] = size;
        sample.inputs.push_back(ExtremeValues(dtype, dims));
    }
    sample.batch = BatchBeside(axis, dims.size(), sample.inputs.size());
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(ConcatOperation, DrawSample)

} // namespace Mki::Test::ConcatOp
