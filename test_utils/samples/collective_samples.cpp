// AllReduce, AllGather, ReduceScatter and Broadcast, among as many ranks as the job has.
#include "asdops/params/all_gather.h"
#include "asdops/params/broadcast.h"
#include "asdops/params/reduce_scatter.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

using namespace AsdOps::OpParam;

// The first axis is a batch, unless the ranks' parts lie along it.
Sample WithBatch(Sample sample, size_t axisOfParts) { return axisOfParts != 0 ? sample.BatchOnFirstAxis() : sample; }

Sample DrawAllReduce(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    return WithBatch({AllReduce{JobSize(), source.Variant<AllReduce::ReduceType>()}, {AnyValues(dtype, dims)}}, 1);
}

Sample DrawAllGather(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    return WithBatch({AllGather{JobSize(), source.EitherSign(axis, dims.size())}, {ExtremeValues(dtype, dims)}}, axis);
}

Sample DrawReduceScatter(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Dims dims = source.Shape(source.Rank(1));
    const size_t axis = source.Axis(dims.size());
    dims[axis] *= JobSize();
    const ReduceScatter param = {JobSize(), source.Variant<AllReduce::ReduceType>(),
                                 source.EitherSign(axis, dims.size())};
    return WithBatch({param, {AnyValues(dtype, dims)}}, axis);
}

Sample DrawBroadcast(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    return WithBatch({Broadcast{JobSize(), source.Integer(0, JobSize() - 1)}, {ExtremeValues(dtype, dims)}}, 1);
}

} // namespace

MKI_EXPORT_SAMPLES(AllReduceOperation, DrawAllReduce)
MKI_EXPORT_SAMPLES(AllGatherOperation, DrawAllGather)
MKI_EXPORT_SAMPLES(ReduceScatterOperation, DrawReduceScatter)
MKI_EXPORT_SAMPLES(BroadcastOperation, DrawBroadcast)

} // namespace Mki::Test
