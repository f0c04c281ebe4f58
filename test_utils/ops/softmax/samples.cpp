#include "asdops/params/softmax.h"
#include "test_utils/ops/shared/row_samples.h"

namespace Mki::Test::SoftmaxOp {
using namespace RowSamples;
namespace {

using AsdOps::OpParam::Softmax;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto [dims, axis] = DrawRows(source, false);
    Sample sample = {.param = Softmax{source.EitherSign(axis, dims.size()), source.OneIn(2)},
                     .inputs = {ExtremeValues(dtype, dims)}};
    if (source.OneIn(3)) {
        sample.inputs[0].spec.source = RandomSource{-60, 60};
    }
    if (dims.size() > 1) {
        const size_t batch = axis == 0 ? dims.size() - 1 : 0;
        sample.batch = {{batch}, batch};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(SoftmaxOperation, DrawSample)

} // namespace Mki::Test::SoftmaxOp
