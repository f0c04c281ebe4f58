#include "asdops/params/causal_conv.h"
#include "test_utils/ops/shared/slot_inputs.h"

namespace Mki::Test::CausalConvOp {
namespace {

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const auto thisOrFloat32 = [&] { return source.OneOf({dtype, TENSOR_DTYPE_FLOAT}); };
    const Dims shape = source.WantsRealSizes() ? Dims{source.OneOf({1, 300}), 6144} : source.Shape(2);
    const auto slots = SlotInputs::Draw(source, shape[0] % 400);
    const int64_t width = source.OneOf({4, 4, 4, 1, 2, 3, 5, 16});
    Sample sample = {.param = AsdOps::OpParam::CausalConv{source.OneIn(2)},
                     .inputs = {AnyValues(dtype, {slots.Tokens(), shape[1]}),
                                AnyValues(thisOrFloat32(), {shape[1], width}),
                                source.OneIn(2) ? AnyValues(thisOrFloat32(), {shape[1]}) : SampleInput(),
                                AnyValues(thisOrFloat32(), {slots.slots, width - 1, shape[1]})}};
    for (const TensorSpec &spec : slots.Specs(source.InputDtype(4, kIndexDtypes))) {
        sample.inputs.push_back({spec});
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(CausalConvOperation, DrawSample)

} // namespace Mki::Test::CausalConvOp
