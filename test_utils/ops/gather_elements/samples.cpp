#include "asdops/params/gather_elements.h"
#include "test_utils/ops/shared/elements_samples.h"

namespace Mki::Test::GatherElementsOp {
using namespace ElementsSamples;
namespace {

using AsdOps::OpParam::GatherElements;

Sample DrawSample(SampleSource &source)
{
    const Geometry call(source);
    return call.ToSample(GatherElements{source.EitherSign(call.axis, call.x.size()), call.wrapNegative},
                         {ExtremeValues(call.dtype, call.x), call.indices});
}

} // namespace

MKI_EXPORT_SAMPLES(GatherElementsOperation, DrawSample)

} // namespace Mki::Test::GatherElementsOp
