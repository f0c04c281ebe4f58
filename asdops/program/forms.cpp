#include "asdops/program/forms.h"

#include <optional>

namespace Mki {
namespace Detail {
namespace {

// Returns the strides of `from` reshaped to `dims`, or nothing if that needs a copy. Neighbouring axes can be merged
// only if the outer stride is the inner stride times the inner extent.
std::optional<Dims> ReshapedStrides(const TensorDesc &from, const Dims &dims)
{
    const Dims given = from.Strides();
    Dims strides(dims.size(), 1);
    size_t source = from.Rank();
    int64_t left = 1; // the elements of the merged source axes that no result axis has taken yet
    int64_t stride = 1;
    for (size_t axis = dims.size(); axis-- > 0;) {
        for (; left % dims[axis] != 0; left *= from.dims[source]) {
            --source; // a source axis remains, since both shapes have the same number of elements
            if (left == 1) {
                stride = given[source];
            } else if (from.dims[source] != 1 && given[source] != stride * left) {
                return std::nullopt;
            }
        }
        strides[axis] = stride;
        stride *= dims[axis];
        left /= dims[axis];
    }
    return strides;
}

Status Reshape(const TensorDesc &from, Placement &view)
{
    if (view.desc.Numel() != from.Numel()) {
        return InvalidArgument(view.desc.dims, " has ", view.desc.Numel(), " elements, needs the ", from.Numel(),
                               " of ", from.dims);
    }
    if (from.IsContiguous()) {
        return {};
    }
    const std::optional<Dims> strides = ReshapedStrides(from, view.desc.dims);
    if (!strides) {
        return InvalidArgument(from, " has no view with dims ", view.desc.dims, "; pass it through Copy first");
    }
    view.desc.strides = *strides;
    return {};
}

Status Narrow(const TensorDesc &from, size_t axis, int64_t start, Placement &view)
{
    const int64_t length = view.desc.dims[axis];
    if (start < 0 || start > from.dims[axis] - length) {
        return InvalidArgument(length, " elements from ", start, " on are outside axis ", axis, " of ", from.dims);
    }
    view.desc.strides = from.Strides();
    if (view.desc.Numel() != 0) {
        view.byteOffset += from.ByteOffset(axis, start);
    }
    return {};
}

} // namespace

Status CheckExtent(const Extent &extent)
{
    const auto exceeds = [](int64_t value, int64_t limit) { return value < -limit || value > limit; };
    if (exceeds(extent.fixed, kMaxFixedExtent) || exceeds(extent.perToken, kMaxExtentPerToken)) {
        return InvalidArgument("the extent ", extent, " overflows the limit of 2^60");
    }
    return {};
}

Result<Placement> Form::At(int64_t tokens, const Placement &ofParent) const
{
    const TensorDesc &from = ofParent.desc;
    Placement placement = kind == WHOLE ? Placement{base} : Placement{{from.dtype}, ofParent.byteOffset};
    placement.desc.dims = DimsAt(dims, tokens);
    MKI_RETURN_IF_ERROR(placement.desc.Validate());
    if (kind == RESHAPE) {
        MKI_RETURN_IF_ERROR(Reshape(from, placement));
    } else if (kind == NARROW) {
        MKI_RETURN_IF_ERROR(Narrow(from, axes[0], start.At(tokens), placement));
    } else if (kind == PERMUTE) {
        const Dims strides = from.Strides();
        for (const int64_t axis : axes) {
            placement.desc.strides.push_back(strides[axis]);
        }
    }
    if (placement.desc.IsContiguous()) { // empty strides compare equal and select the kernels' fast paths
        placement.desc.strides.clear();
    }
    return placement;
}

} // namespace Detail

ProgramDims ToProgramDims(const Dims &dims) { return {dims.begin(), dims.end()}; }

Dims DimsAt(const ProgramDims &dims, int64_t tokens)
{
    Dims extents;
    for (const Extent &extent : dims) {
        extents.push_back(extent.At(tokens));
    }
    return extents;
}

std::string ToString(const Extent &extent)
{
    if (extent.perToken == 0) {
        return ToString(extent.fixed);
    }
    return StrCat(extent.perToken != 1 ? StrCat(extent.perToken, "*") : "", "tokens", extent.fixed > 0 ? "+" : "",
                  extent.fixed != 0 ? ToString(extent.fixed) : "");
}

std::string ToString(const ProgramDims &dims)
{
    std::string text;
    for (const Extent &extent : dims) {
        text += StrCat(text.empty() ? "" : ", ", extent);
    }
    return "[" + text + "]";
}

} // namespace Mki
