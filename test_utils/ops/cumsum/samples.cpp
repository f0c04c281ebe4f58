#include "asdops/params/cumsum.h"
#include "test_utils/ops/shared/along_axis_samples.h"

namespace Mki::Test::CumsumOp {
using namespace AlongAxisSamples;
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawWalk(source, 1);
    const AsdOps::OpParam::Cumsum param = {source.EitherSign(axis, dims.size()), source.OneIn(2), source.OneIn(2)};
    Sample sample = {.param = param, .inputs = {AnyValues(dtype, dims)}};
    return axis != 0 ? sample.BatchOnFirstAxis() : sample;
}

} // namespace

MKI_EXPORT_SAMPLES(CumsumOperation, DrawSample)

} // namespace Mki::Test::CumsumOp
