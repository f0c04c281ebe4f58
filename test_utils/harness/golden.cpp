#include "test_utils/golden.h"

namespace Mki::Test {

GoldenContext GoldenContext::Of(const Operation &operation, const LaunchParam &launch)
{
    return {.opDesc = {std::string(operation.GetName()), launch.GetParam()},
            .hostInTensors = {launch.GetInTensors().begin(), launch.GetInTensors().end()},
            .hostOutTensors = {launch.GetOutTensors().begin(), launch.GetOutTensors().end()}};
}

Status GoldenContext::ExpectOutput(size_t index, const Tensor &expected, const Tensor &magnitudes) const
{
    if (index >= hostOutTensors.size()) {
        return Fail(ErrorCode::CHECK_FAILED, "output ", index, " is missing");
    }
    const Tensor &actual = hostOutTensors[index];
    const Tolerance usual =
        DefaultTolerance(opDesc.opName, opDesc.specificParam, actual.desc.dtype, ExpectedFrom::GOLDEN);
    return CompareTensors(actual, expected, usual.With(tolerance), magnitudes).At(StrCat("output ", index));
}

Status GoldenContext::ExpectDataError(bool isDataBad, ErrorCode kind) const
{
    const ErrorCode expected = isDataBad ? kind : ErrorCode::OK;
    if (dataError != expected) {
        return Fail(ErrorCode::CHECK_FAILED, "the kernel gave ", dataError, " for this data, expected ", expected);
    }
    return {};
}

} // namespace Mki::Test
