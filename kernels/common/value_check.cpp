#include "kernels/common/value_check.h"

#include <span>
#include <utility>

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

// Returns how many leading elements are surely allowed. With no exit inside a run, the compiler can use vectors.
template <class T> int64_t SkipAllowed(const ValueCheck &check, const void *data)
{
    constexpr int64_t kRun = 256;
    using Bits = std::make_unsigned_t<T>;
    if (check.view.dims.size() != 1 || check.view.strides[0] != 1 || !std::in_range<T>(check.count)) {
        return 0;
    }
    const auto low = static_cast<Bits>(check.low);
    const auto count = static_cast<Bits>(check.count);
    int64_t position = 0;
    for (; position + kRun <= check.elements; position += kRun) {
        Bits refused = 0;
        for (const Bits value : std::span(static_cast<const Bits *>(data) + position, kRun)) {
            refused |= value - low >= count ? 1 : 0;
        }
        if (refused != 0) {
            break;
        }
    }
    return position;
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
    const int64_t allowed = check.isInt64 ? SkipAllowed<int64_t>(check, data) : SkipAllowed<int32_t>(check, data);
    for (int64_t position = allowed; position < check.elements; ++position) {
        if (const int64_t value = check.Read(data, position); !check.Allows(value)) [[unlikely]] {
            return check.Error(&kind, position, value).ToStatus();
        }
    }
    return {};
}

} // namespace AsdOps
