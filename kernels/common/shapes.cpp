#include "kernels/common/shapes.h"

#include <algorithm>

namespace AsdOps {
using namespace Mki;

Status BroadcastInto(Dims &dims, const Dims &other)
{
    Dims wide = dims.size() >= other.size() ? dims : other;
    for (size_t back = 1; back <= std::min(dims.size(), other.size()); ++back) {
        const int64_t a = dims[dims.size() - back];
        const int64_t b = other[other.size() - back];
        if (a != b && a != 1 && b != 1) {
            return InvalidArgument("dims ", dims, " and ", other, " do not broadcast: axis -", back, " has ", a,
                                   " and ", b);
        }
        wide[wide.size() - back] = a == 1 ? b : a;
    }
    dims = wide;
    return {};
}

bool BroadcastsTo(const Dims &dims, const Dims &target)
{
    return dims.size() <= target.size() &&
           std::equal(dims.begin(), dims.end(), target.end() - dims.size(),
                      [](int64_t extent, int64_t wanted) { return extent == wanted || extent == 1; });
}

Result<size_t> ResolveAxis(int64_t axis, size_t rank)
{
    const auto count = static_cast<int64_t>(rank);
    if (rank == 0) {
        return InvalidArgument("axis is ", axis, ", but a tensor of rank 0 has no axes");
    }
    if (axis < -count || axis >= count) {
        return InvalidArgument("axis is ", axis, ", outside ", -count, "..", count - 1, " for rank ", rank);
    }
    return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Result<Axes> ResolveAxes(std::string_view name, const Dims &axes, size_t rank)
{
    Axes resolved;
    for (const int64_t given : axes) {
        const Result<size_t> axis = ResolveAxis(given, rank);
        if (!axis.Ok()) {
            return axis.GetStatus().At(StrCat(name, " ", axes));
        }
        if (std::ranges::find(resolved, *axis) != resolved.end()) {
            return InvalidArgument(name, " ", axes, ": axis ", *axis, " comes twice");
        }
        resolved.push_back(*axis);
    }
    return resolved;
}

Status ExpectDtype(const LaunchParam &launch, size_t input, std::string_view name, DtypeSet dtypes)
{
    if (launch.HasInTensor(input) && !dtypes.Contains(launch.GetInDesc(input).dtype)) {
        return InvalidArgument("input ", input, " (", name, ") is ", launch.GetInDesc(input).dtype, ", needs ", dtypes);
    }
    return {};
}

Status ExpectTensor(const LaunchParam &launch, size_t input, std::string_view name, DtypeSet dtypes, const Dims &dims,
                    std::string_view meaning)
{
    if (launch.HasInTensor(input) && launch.GetInDesc(input).dims != dims) {
        return InvalidArgument("input ", input, " (", name, ") has dims ", launch.GetInDesc(input).dims, ", needs ",
                               dims, ", ", meaning);
    }
    return ExpectDtype(launch, input, name, dtypes);
}

Status ExpectCacheScales(const LaunchParam &launch, size_t kCache, size_t kScales)
{
    if (launch.HasInTensor(kScales) != launch.HasInTensor(kScales + 1)) {
        return InvalidArgument("only one of kScales and vScales is given, needs both or neither");
    }
    if (!launch.HasInTensor(kScales)) {
        return {};
    }
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, kCache, "kCache, with scales,", TENSOR_DTYPE_INT8));
    const Dims &cache = launch.GetInDesc(kCache).dims;
    const Dims heads(cache.begin(), cache.end() - 1);
    MKI_RETURN_IF_ERROR(
        ExpectTensor(launch, kScales, "kScales", TENSOR_DTYPE_FLOAT, heads, "one for each cached head"));
    return ExpectTensor(launch, kScales + 1, "vScales", TENSOR_DTYPE_FLOAT, heads, "one for each cached head");
}

Result<size_t> ResolveElementIndices(const LaunchParam &launch, int64_t axis)
{
    const Dims &x = launch.GetInDesc(0).dims;
    const Dims &indices = launch.GetInDesc(1).dims;
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, 1, "indices", kIndexDtypes));
    if (indices.size() != x.size()) {
        return InvalidArgument("indices have dims ", indices, ", and need the rank of x, whose dims are ", x);
    }
    MKI_ASSIGN_OR_RETURN(const size_t resolved, ResolveAxis(axis, x.size()));
    for (size_t other = 0; other < x.size(); ++other) {
        if (other != resolved && indices[other] > x[other]) {
            return InvalidArgument("indices have dims ", indices, ", which exceed those of x, ", x, ", on axis ",
                                   other);
        }
    }
    return resolved;
}

} // namespace AsdOps
