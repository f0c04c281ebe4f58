#include "asdops/params/all_gather.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_samples.h"

namespace Mki::Test::AllGatherOp {
using namespace CollectiveSamples;
namespace {

using AsdOps::OpParam::AllGather;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    return WithBatch({AllGather{JobSize(), source.EitherSign(axis, dims.size())}, {ExtremeValues(dtype, dims)}}, axis);
}

} // namespace

MKI_EXPORT_SAMPLES(AllGatherOperation, DrawSample)

} // namespace Mki::Test::AllGatherOp
