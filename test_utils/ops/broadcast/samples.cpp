#include "asdops/params/broadcast.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_samples.h"

namespace Mki::Test::BroadcastOp {
using namespace CollectiveSamples;
namespace {

using AsdOps::OpParam::Broadcast;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    return WithBatch({Broadcast{JobSize(), source.Integer(0, JobSize() - 1)}, {ExtremeValues(dtype, dims)}}, 1);
}

} // namespace

MKI_EXPORT_SAMPLES(BroadcastOperation, DrawSample)

} // namespace Mki::Test::BroadcastOp
