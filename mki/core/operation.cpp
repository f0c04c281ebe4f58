// The validation half of Operation; selection.cpp has the other.
#include "mki/operation.h"

#include <algorithm>

#include "mki/formats/packed_layout.h"
#include "mki/internal/float_mode.h"
#include "mki/internal/overlap.h"

namespace Mki {
namespace {

Status CheckLayout(const TensorDesc &desc, DeviceKind device)
{
    if (const WeightLayout wanted = LayoutOn(device, desc.format); desc.layout != wanted) {
        return InvalidArgument("its layout is ", desc.layout, ", but on ", device, " it needs ", wanted,
                               "; infer PackWeight's output for that target, and pack the weight there");
    }
    return {};
}

Status CheckInput(const TensorDesc &desc, const InputSpec &input, DeviceKind device)
{
    MKI_RETURN_IF_ERROR(desc.Validate());
    if (!desc.IsPacked()) {
        return {};
    }
    return input.mayBePacked ? CheckLayout(desc, device)
                             : InvalidArgument("it is ", desc, ", needs a tensor that is not packed");
}

Status CheckOutputCount(const LaunchParam &launch, size_t count)
{
    if (launch.GetOutTensorCount() != count) {
        return InvalidArgument("the call has ", launch.GetOutTensorCount(), " outputs, needs ", count);
    }
    return {};
}

Status CheckOutput(const TensorDesc &desc, const Shape &shape, DeviceKind device)
{
    if (desc.dtype != shape.dtype || desc.dims != shape.dims || desc.format != shape.format ||
        desc.groupSize != shape.groupSize) {
        return InvalidArgument("it is ", desc, ", needs ",
                               TensorDesc{shape.dtype, shape.format, shape.dims, {}, shape.groupSize, shape.layout});
    }
    MKI_RETURN_IF_ERROR(desc.Validate());
    if (desc.IsPacked()) {
        return CheckLayout(desc, device);
    }
    if (MayOverlapItself(desc)) {
        return InvalidArgument(desc, " overlaps itself");
    }
    return {};
}

Status CheckTile(const LaunchParam &launch)
{
    const Dims &tile = launch.GetTile();
    if (std::ranges::any_of(tile, [](int64_t extent) { return extent <= 0; })) {
        return InvalidArgument("the tile is ", tile, ", needs extents of 1 or more");
    }
    const size_t rank = launch.GetOutTensorCount() != 0 ? launch.GetOutDesc(0).Rank() : 0;
    if (tile.size() != rank) {
        return InvalidArgument("the tile ", tile, " has ", tile.size(), " axes, but output 0 has ", rank);
    }
    return {};
}

Status CheckOutputs(const LaunchParam &launch, const Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(CheckOutputCount(launch, shapes.size()));
    for (size_t i = 0; i < shapes.size(); ++i) {
        if (const Status status = CheckOutput(launch.GetOutDesc(i), shapes[i], launch.GetTarget().device.kind);
            !status.Ok()) {
            return status.At(StrCat("output ", i));
        }
    }
    return launch.GetTile().empty() ? Status() : CheckTile(launch);
}

} // namespace

Operation::Operation(OperationSpec spec, std::vector<std::string> pins) : spec_(std::move(spec)), pins_(std::move(pins))
{
    for (const KernelRow &row : spec_.kernels) {
        variants_.push_back(row.signature.variant);
    }
}

bool Operation::AllowsInPlace(size_t output, size_t input) const
{
    return std::ranges::find(spec_.inPlace, std::pair(output, input)) != spec_.inPlace.end();
}

Status Operation::InferShape(LaunchParam &launch) const
{
    Shapes shapes;
    MKI_RETURN_IF_ERROR(InferOutputs(launch, shapes).At(GetName()));
    launch.GetOutTensors().resize(std::max(launch.GetOutTensorCount(), shapes.size()));
    for (size_t i = 0; i < shapes.size(); ++i) {
        TensorDesc &desc = launch.GetOutTensor(i).desc;
        desc.dtype = shapes[i].dtype;
        desc.format = shapes[i].format;
        desc.groupSize = shapes[i].groupSize;
        desc.layout = shapes[i].layout;
        if (desc.dims != shapes[i].dims || desc.IsPacked()) {
            desc.dims = shapes[i].dims;
            desc.strides.clear();
        }
    }
    return CheckOutputs(launch, shapes).At(GetName());
}

Status Operation::Validate(const LaunchParam &launch) const
{
    Shapes shapes;
    MKI_RETURN_IF_ERROR(InferOutputs(launch, shapes).At(GetName()));
    return CheckOutputs(launch, shapes).At(GetName());
}

Status Operation::InferOutputs(const LaunchParam &launch, Shapes &shapes) const
{
    const Any &param = launch.GetParam();
    if (!param.Holds(*spec_.param)) {
        return InvalidArgument("the parameter is ", param.Type() == nullptr ? "not set" : param.Type()->name,
                               ", needs OpParam::", spec_.param->name);
    }
    MKI_RETURN_IF_ERROR(param.Validate());
    MKI_RETURN_IF_ERROR(launch.GetTarget().Validate());
    MKI_RETURN_IF_ERROR(CheckInputs(launch));
    const Detail::StandardFloatMode mode;
    return spec_.inferShape(launch, shapes);
}

Status Operation::CheckInputs(const LaunchParam &launch) const
{
    const size_t given = launch.GetInTensorCount();
    if (given > spec_.inputs.size() && !spec_.repeatsLastInput) {
        return InvalidArgument("the call has ", given, " inputs, takes at most ", spec_.inputs.size());
    }
    for (size_t i = 0; i < std::max(given, spec_.inputs.size()); ++i) {
        const InputSpec &input = spec_.inputs[std::min(i, spec_.inputs.size() - 1)];
        if (launch.HasInTensor(i)) {
            if (const Status status = CheckInput(launch.GetInDesc(i), input, launch.GetTarget().device.kind);
                !status.Ok()) {
                return status.At(StrCat("input ", i, " (", input.name, ")"));
            }
        } else if (i < given && (launch.GetInTensor(i).data != nullptr || !launch.GetInDesc(i).dims.empty())) {
            return InvalidArgument("input ", i, " (", input.name, ") has no dtype");
        } else if (!input.isOptional) {
            return InvalidArgument("input ", i, " (", input.name, ") is missing");
        }
    }
    return {};
}

} // namespace Mki
