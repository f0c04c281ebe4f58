#include "asdops/params/scatter_elements.h"
#include "test_utils/ops/shared/elements_samples.h"

namespace Mki::Test::ScatterElementsOp {
using namespace ElementsSamples;
namespace {

using AsdOps::OpParam::ScatterElements;

Sample DrawSample(SampleSource &source)
{
    const Geometry call(source);
    const ScatterElements param = {source.EitherSign(call.axis, call.x.size()),
                                   source.OneOf({ScatterElements::SCATTER_NONE, ScatterElements::SCATTER_ADD}),
                                   call.wrapNegative};
    Dims updates = call.dims;
    updates[call.axis] += source.Integer(0, 1);
    return call.ToSample(param, {ExtremeValues(call.dtype, call.x), call.indices, ExtremeValues(call.dtype, updates)});
}

} // namespace

MKI_EXPORT_SAMPLES(ScatterElementsOperation, DrawSample)

} // namespace Mki::Test::ScatterElementsOp
