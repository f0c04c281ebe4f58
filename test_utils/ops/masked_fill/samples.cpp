#include "asdops/params/masked_fill.h"
#include "test_utils/sample.h"

namespace Mki::Test::MaskedFillOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    return Sample{.param = AsdOps::OpParam::MaskedFill{source.Value(dtype)},
                  .inputs = {ExtremeValues(dtype, dims), AnyValues(TENSOR_DTYPE_BOOL, source.BroadcastingTo(dims))}}
        .BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(MaskedFillOperation, DrawSample)

} // namespace Mki::Test::MaskedFillOp
