#include "op_desc/case.h"

#include <algorithm>

#include "asdops/registry.h"
#include "mki/formats/packed_layout.h"

namespace Mki {
namespace {

Status ApplyOutStrides(const Case &described, LaunchParam &launch)
{
    if (described.outStrides.size() > launch.GetOutTensorCount()) {
        return InvalidArgument("outStrides has ", described.outStrides.size(), " entries, but the call has ",
                               launch.GetOutTensorCount(), " outputs");
    }
    for (size_t i = 0; i < described.outStrides.size(); ++i) {
        launch.GetOutTensor(i).desc.strides = described.outStrides[i];
    }
    return {};
}

Status ApplyInPlace(const Case &described, LaunchParam &launch)
{
    for (const auto &[output, input] : described.inPlace) {
        const std::string pair = StrCat("inPlace [", output, ", ", input, "]: ");
        if (output >= launch.GetOutTensorCount() || !launch.HasInTensor(input)) {
            return InvalidArgument(pair, "the call has no such ", launch.HasInTensor(input) ? "output" : "input");
        }
        const TensorDesc &in = launch.GetInDesc(input);
        TensorDesc &out = launch.GetOutTensor(output).desc;
        if (out.dtype != in.dtype || out.dims != in.dims || (!out.strides.empty() && out.strides != in.Strides())) {
            return InvalidArgument(pair, "the output is ", out, ", so it is not the same view as ", in);
        }
        out.strides = in.strides;
    }
    return {};
}

} // namespace

Result<int64_t> BatchAxes::SizeIn(const LaunchParam &call) const
{
    std::optional<int64_t> size;
    for (const Tensor &tensor : call.GetOutTensors()) {
        const Dims &dims = tensor.desc.dims;
        if (output >= dims.size() || size.value_or(dims[output]) != dims[output]) {
            return InvalidArgument("batchAxes: the output ", tensor.desc, " has no batch on axis ", output);
        }
        size = dims[output];
    }
    if (!size || inputs.size() > call.GetInTensorCount() ||
        std::ranges::none_of(inputs, [](const auto &axis) { return axis.has_value(); })) {
        return InvalidArgument("batchAxes: it needs an axis for some of the ", call.GetInTensorCount(), " inputs");
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Dims &dims = call.GetInDesc(i).dims;
        const std::optional<size_t> axis = inputs[i];
        if (axis && (*axis >= dims.size() || (dims[*axis] != *size && dims[*axis] != 1))) {
            return InvalidArgument("batchAxes: input ", i, " has dims ", dims, ", needs ", *size, " on axis ", *axis);
        }
    }
    return *size;
}

const std::string &Case::Label() const
{
    if (!name.empty()) {
        return name;
    }
    return origin.empty() ? opName : origin;
}

Result<LaunchParam> DescribeCall(const Case &described, const Target &target)
{
    if (described.program != nullptr) {
        return InvalidArgument("the case is a program, and not one call");
    }
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(described.opName));
    LaunchParam launch;
    Target own = target;
    own.workers = target.IsCpu() ? described.threads.value_or(target.workers) : target.workers;
    if (described.cacheBytes) {
        own.cacheBytes = std::min(own.cacheBytes, *described.cacheBytes);
        own.localBytes = target.IsCpu() ? std::min(own.localBytes, own.cacheBytes) : own.localBytes;
    }
    launch.SetTarget(own);
    launch.SetParam(described.param.Type() != nullptr ? described.param : Any(*operation->GetSpec().param));
    launch.SetPin(described.kernel);
    launch.SetTile(described.tile);
    launch.SetRequired(described.require);
    for (const TensorSpec &input : described.inTensors) {
        TensorDesc desc = input.CallDesc();
        desc.layout = LayoutOn(target.device.kind, desc.format);
        launch.AddInTensor({desc});
    }
    MKI_RETURN_IF_ERROR(operation->InferShape(launch));
    MKI_RETURN_IF_ERROR(ApplyOutStrides(described, launch));
    MKI_RETURN_IF_ERROR(ApplyInPlace(described, launch));
    MKI_RETURN_IF_ERROR(operation->Validate(launch));
    return launch;
}

Result<std::vector<OwnedTensor>> MaterializeInputs(const Case &described)
{
    if (!described.incomplete.empty()) {
        return InvalidArgument("the recording is incomplete: ", described.incomplete,
                               R"(. To run it on other data, remove "incomplete" from the case)");
    }
    std::vector<OwnedTensor> inputs;
    for (size_t i = 0; i < described.inTensors.size(); ++i) {
        Result<OwnedTensor> input = Materialize(described.inTensors[i], described.seed, i);
        if (!input.Ok()) {
            return input.GetStatus().At(StrCat("inTensors[", i, "]"));
        }
        inputs.push_back(std::move(*input));
    }
    return inputs;
}

} // namespace Mki
