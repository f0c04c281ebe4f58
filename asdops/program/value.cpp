#include <algorithm>

#include "asdops/program/recorder.h"
#include "kernels/common/shapes.h"

namespace Mki {
namespace {

using Detail::Form;
using Detail::Recorder;

// Resolves the −1 of a reshape: returns the extent of axis `open` at which `dims` holds as many elements as `whole`. If
// no extent fits, the reshape reports that later.
Result<int64_t> OpenExtent(ProgramDims dims, size_t open, const ProgramDims &whole, int64_t tokens)
{
    dims[open] = 1;
    const TensorDesc others = {.dtype = TENSOR_DTYPE_UINT8, .dims = DimsAt(dims, tokens)};
    MKI_RETURN_IF_ERROR(others.Validate());
    if (others.Numel() == 0) {
        return InvalidArgument("-1 could be any extent beside one of 0");
    }
    return TensorDesc{.dims = DimsAt(whole, tokens)}.Numel() / others.Numel();
}

Status ShapeReshape(const Recorder &recorder, const ProgramDims &dims, Form &form)
{
    const ProgramDims whole = std::exchange(form.dims, dims);
    for (const Extent &extent : dims) {
        MKI_RETURN_IF_ERROR(Detail::CheckExtent(extent));
    }
    if (const size_t open = std::ranges::find(dims, Extent(-1)) - dims.begin(); open < dims.size()) {
        MKI_ASSIGN_OR_RETURN(const int64_t largest, OpenExtent(dims, open, whole, recorder.GetGraph().tokens.max));
        MKI_ASSIGN_OR_RETURN(const int64_t probed, OpenExtent(dims, open, whole, recorder.ProbeCount()));
        form.dims[open] = recorder.Fit(largest, probed);
    }
    return {};
}

Status ShapeNarrow(int64_t givenAxis, Extent start, Extent length, Form &form)
{
    MKI_ASSIGN_OR_RETURN(const size_t axis, AsdOps::ResolveAxis(givenAxis, form.dims.size()));
    form.axes = {static_cast<int64_t>(axis)};
    form.start = start.perToken == 0 && start.fixed < 0 ? form.dims[axis] + start : start;
    form.dims[axis] = length;
    return {};
}

Status ShapePermute(const Dims &axes, Form &form)
{
    const ProgramDims whole = form.dims;
    form.dims.clear();
    if (axes.size() != whole.size()) {
        return InvalidArgument("axes is ", axes, ", needs each axis of ", whole);
    }
    MKI_ASSIGN_OR_RETURN(const AsdOps::Axes resolved, AsdOps::ResolveAxes("axes", axes, whole.size()));
    for (const size_t axis : resolved) {
        form.axes.push_back(static_cast<int64_t>(axis));
        form.dims.push_back(whole[axis]);
    }
    return {};
}

} // namespace

TensorDType Value::GetDtype() const { return IsPresent() ? recorder_->LargestOf(*this).dtype : TENSOR_DTYPE_UNDEFINED; }

ProgramDims Value::GetDims() const { return IsPresent() ? recorder_->FormOf(*this).dims : ProgramDims(); }

Value Value::Named(std::string_view name) const
{
    if (IsPresent()) {
        recorder_->Rename(*this, name);
    }
    return *this;
}

Value Value::Reshape(const ProgramDims &dims) const
{
    const auto shape = [&](Form &form) { return ShapeReshape(*recorder_, dims, form); };
    return IsPresent() ? recorder_->View(*this, Form::RESHAPE, shape) : Value();
}

Value Value::Narrow(int64_t axis, Extent start, Extent length) const
{
    const auto shape = [&](Form &form) { return ShapeNarrow(axis, start, length, form); };
    return IsPresent() ? recorder_->View(*this, Form::NARROW, shape) : Value();
}

Value Value::Permute(const Dims &axes) const
{
    const auto shape = [&](Form &form) { return ShapePermute(axes, form); };
    return IsPresent() ? recorder_->View(*this, Form::PERMUTE, shape) : Value();
}

} // namespace Mki
