#include "kernels/common/value_check.h"

#include "kernels/common/packet_walk.h"

namespace AsdOps {
using namespace Mki;
namespace {

ValueCheck Allowing(const TensorDesc &desc, int64_t low, int64_t count, const Target &target)
{
    return {.view = FlatView::Of(desc),
            .elements = desc.Numel(),
            .isInt64 = desc.dtype == TENSOR_DTYPE_INT64,
            .low = low,
            .count = count,
            .launch = target.IsCpu() ? LaunchShape() : GridFor(desc.Numel(), target)};
}

} // namespace

ValueCheck ValueCheck::OfIndices(const TensorDesc &desc, int64_t extent, bool wrapNegative, const Target &target)
{
    return Allowing(desc, wrapNegative ? -extent : 0, wrapNegative ? 2 * extent : extent, target);
}

ValueCheck ValueCheck::OfDivisors(const TensorDesc &desc, const Target &target)
{
    return Allowing(desc, 1, -1, target);
}

Status CheckValuesOnCpu(const ValueCheck &check, const void *data, const DataErrorKind &kind)
{
    for (int64_t position = 0; position < check.elements; ++position) {
        if (const int64_t value = check.Read(data, position); !check.Allows(value)) [[unlikely]] {
            return check.Error(&kind, position, value).ToStatus();
        }
    }
    return {};
}

} // namespace AsdOps
