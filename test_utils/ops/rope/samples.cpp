#include "asdops/params/rope.h"
#include "test_utils/ops/shared/heads_samples.h"

namespace Mki::Test::RopeOp {
using namespace HeadsSamples;
namespace {

Sample DrawSample(SampleSource &source)
{
    using AsdOps::OpParam::Rope;
    const TensorDType dtype = source.InputDtype(0);
    const Dims q = DrawHeads(source);
    const Dims table = {source.Integer(1, 4), source.OneIn(2) ? q[2] / 2 : source.Integer(0, q[2] / 2)};
    const SampleInput angles = ValuesBetween(TENSOR_DTYPE_FLOAT, table, -1, 1);
    Sample sample = {.param = Rope{source.OneOf({Rope::ROPE_HALVES, Rope::ROPE_NEIGHBOURS})},
                     .inputs = {AnyValues(dtype, q),
                                source.OneIn(3) ? SampleInput() : AnyValues(dtype, {q[0], source.Extent(q[1]), q[2]}),
                                angles, angles, IndicesInto(source.InputDtype(4, kIndexDtypes), {q[0]}, table[0])},
                     .dataError = ErrorCode::OUT_OF_RANGE};
    sample.BatchOnFirstAxis().batch.inputs.back() = 0;
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(RopeOperation, DrawSample)

} // namespace Mki::Test::RopeOp
