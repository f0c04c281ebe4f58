#include "asdops/params/merge_attention.h"
#include "test_utils/sample.h"

namespace Mki::Test::MergeAttentionOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(3);
    const int64_t parts = source.OneOf({0, 1, 2, 2, 3, 5});
    return {.param = AsdOps::OpParam::MergeAttention(),
            .inputs = {AnyValues(dtype, {parts, dims[0], dims[1], dims[2]}),
                       AnyValues(TENSOR_DTYPE_FLOAT, {parts, dims[0], dims[1]})},
            .batch = {{1, 1}, 0}};
}

} // namespace

MKI_EXPORT_SAMPLES(MergeAttentionOperation, DrawSample)

} // namespace Mki::Test::MergeAttentionOp
