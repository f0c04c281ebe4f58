#include "test_utils/profile.h"

#include <algorithm>
#include <exception>

#include "test_utils/harness/declarations.h"

namespace Mki::Test {
namespace {

Declarations<Profile> &Profiles()
{
    static Declarations<Profile> profiles("MkiProfileOf");
    return profiles;
}

} // namespace

void RegisterProfile(std::string_view opName, Profile profile) { Profiles().Register(opName, std::move(profile)); }

Profile FindProfile(std::string_view opName) { return Profiles().Find(opName); }

int64_t DistinctBytes(const TensorDesc &desc)
{
    int64_t elements = desc.Numel();
    for (size_t axis = 0; axis < desc.strides.size() && elements != 0; ++axis) {
        elements /= desc.strides[axis] == 0 ? desc.dims[axis] : 1;
    }
    const auto storage = static_cast<int64_t>(desc.ByteSize());
    return desc.IsPacked() ? storage : std::min(elements * ElementSize(desc.dtype), storage);
}

TensorDType FactorsOf(const TensorDesc &left, const TensorDesc &right)
{
    if (right.IsQuantised() && right.format != TENSOR_FORMAT_FP8) {
        return TENSOR_DTYPE_INT8;
    }
    return left.dtype == TENSOR_DTYPE_BF16 && right.dtype == TENSOR_DTYPE_BF16 ? TENSOR_DTYPE_BF16 : TENSOR_DTYPE_FLOAT;
}

Result<Cost> CountCost(const GoldenContext &context)
{
    Cost cost;
    for (const Tensor &input : context.hostInTensors) {
        cost.bytesRead += DistinctBytes(input.desc);
    }
    for (const Tensor &output : context.hostOutTensors) {
        cost.bytesWritten += DistinctBytes(output.desc);
    }
    try {
        if (const auto adjust = FindProfile(context.opDesc.opName).adjustCost;
            adjust != nullptr && !context.hostOutTensors.empty()) {
            adjust(context, cost);
        }
    } catch (const std::exception &error) {
        return Fail(ErrorCode::UNSUPPORTED, "the cost of this call cannot be counted: ", error.what());
    }
    return cost;
}

} // namespace Mki::Test
