#include "asdops/params/top_k.h"
#include "test_utils/ops/shared/along_axis_samples.h"

namespace Mki::Test::TopKOp {
using namespace AlongAxisSamples;
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawWalk(source, 1);
    const int64_t k = source.OneIn(4) ? dims[axis] : source.Extent(dims[axis] + 1) - (source.OneIn(8) ? 1 : 0);
    const AsdOps::OpParam::TopK param = {k, source.EitherSign(axis, dims.size()), source.OneIn(2)};
    Sample sample = {.param = param, .inputs = {ExtremeValues(dtype, dims)}};
    return axis != 0 ? sample.BatchOnFirstAxis() : sample;
}

} // namespace

MKI_EXPORT_SAMPLES(TopKOperation, DrawSample)

} // namespace Mki::Test::TopKOp
