#include "asdops/params/all_reduce.h"
#include "asdops/params/reduce_scatter.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_samples.h"

namespace Mki::Test::ReduceScatterOp {
using namespace CollectiveSamples;
namespace {

using AsdOps::OpParam::AllReduce;
using AsdOps::OpParam::ReduceScatter;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    dims[axis] *= JobSize();
    const ReduceScatter param = {JobSize(), source.Variant<AllReduce::ReduceType>(),
                                 source.EitherSign(axis, dims.size())};
    return WithBatch({param, {AnyValues(dtype, dims)}}, axis);
}

} // namespace

MKI_EXPORT_SAMPLES(ReduceScatterOperation, DrawSample)

} // namespace Mki::Test::ReduceScatterOp
