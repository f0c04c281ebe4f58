#include "test_utils/op_test.h"

#include "test_utils/reference.h"

namespace Mki::Test {

Status MkiOpTest::Run(const UtOpDesc &opDesc, const SVector<TensorDesc> &inTensorDescs)
{
    lastRun_ = {};
    if (!(floatRange_.first <= floatRange_.second) || intRange_.first > intRange_.second) {
        return InvalidArgument("MkiOpTest: FloatRand and IntRand take the low end of the range, then the high end");
    }
    std::mt19937_64 generator(seed_);
    std::vector<HostTensor> inputs;
    for (const TensorDesc &desc : inTensorDescs) {
        const Result<HostTensor> input = HostTensor::Allocate(desc, inputOffset_);
        MKI_RETURN_IF_ERROR(input.GetStatus().At(StrCat("input ", inputs.size())));
        if (kAnyFloatDtypes.Contains(desc.dtype)) {
            FillUniform(*input, floatRange_.first, floatRange_.second, generator);
        } else if (desc.dtype == TENSOR_DTYPE_BOOL) {
            FillUniformIntegers(*input, 0, 1, generator);
        } else {
            FillUniformIntegers(*input, intRange_.first, intRange_.second, generator);
        }
        inputs.push_back(*input);
    }
    return RunOn(opDesc, {inputs.begin(), inputs.end()});
}

Status MkiOpTest::RunOn(const UtOpDesc &opDesc, const SVector<Tensor> &inTensors)
{
    const GuardedResult previous = std::exchange(lastRun_, {}); // its outputs may be these inputs
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opDesc.opName));
    LaunchParam call;
    call.SetParam(opDesc.specificParam);
    call.SetTarget(target_);
    call.SetPin(pin_);
    call.GetInTensors().assign(inTensors.begin(), inTensors.end());

    lastRun_ = RunGuarded(*operation, call, layout_);
    if (lastRun_.outputs.empty() || lastRun_.status.Code() == ErrorCode::CHECK_FAILED) {
        return lastRun_.status;
    }
    GoldenContext context = ContextOfRun(*operation, call, lastRun_);
    context.tolerance = tolerance_;
    MKI_RETURN_IF_ERROR((golden_ ? golden_(context) : CheckAgainstGolden(context)).At(lastRun_.kernel));
    return lastRun_.status;
}

} // namespace Mki::Test
