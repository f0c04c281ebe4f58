#include "asdops/params/split.h"
#include "test_utils/ops/shared/copy_samples.h"

namespace Mki::Test::SplitOp {
using namespace CopySamples;
namespace {

using AsdOps::OpParam::Split;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    return {Split{source.EitherSign(axis, dims.size()), CutsOf(source, dims[axis])},
            {ExtremeValues(dtype, dims)},
            BatchBeside(axis, dims.size(), 1)};
}

} // namespace

MKI_EXPORT_SAMPLES(SplitOperation, DrawSample)

} // namespace Mki::Test::SplitOp
