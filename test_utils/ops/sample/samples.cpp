#include <algorithm>

#include "asdops/params/sample.h"
#include "test_utils/ops/shared/draw_samples.h"

namespace Mki::Test::SampleOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const int64_t elements = source.Shape(1)[0];
    const int64_t rows = elements == 0 ? 0 : source.Integer(1, 3);
    const int64_t tokens = rows == 0 ? 5 : std::max<int64_t>(elements / rows, 1);
    Sample sample = {.param = AsdOps::OpParam::Sample{static_cast<uint32_t>(source.Integer(0, UINT32_MAX))},
                     .inputs = {ExtremeValues(dtype, {rows, tokens})},
                     .dataError = ErrorCode::INVALID_ARGUMENT};
    DrawSamples::AddSettings(source, rows, tokens, sample);
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(SampleOperation, DrawSample)

} // namespace Mki::Test::SampleOp
