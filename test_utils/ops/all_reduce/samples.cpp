#include "asdops/params/all_reduce.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_samples.h"

namespace Mki::Test::AllReduceOp {
using namespace CollectiveSamples;
namespace {

using AsdOps::OpParam::AllReduce;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    return WithBatch({AllReduce{JobSize(), source.Variant<AllReduce::ReduceType>()}, {AnyValues(dtype, dims)}}, 1);
}

} // namespace

MKI_EXPORT_SAMPLES(AllReduceOperation, DrawSample)

} // namespace Mki::Test::AllReduceOp
