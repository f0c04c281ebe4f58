#include "op_desc/case.h"

#include "asdops/registry.h"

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

const std::string &Case::Label() const
{
    if (!name.empty()) {
        return name;
    }
    return origin.empty() ? opName : origin;
}

Result<LaunchParam> DescribeCall(const Case &described, const Target &target)
{
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(described.opName));
    LaunchParam launch;
    Target own = target;
    own.workers = target.IsCpu() ? described.threads.value_or(target.workers) : target.workers;
    launch.SetTarget(own);
    launch.SetParam(described.param.Type() != nullptr ? described.param : Any(*operation->GetSpec().param));
    launch.SetPin(described.kernel);
    launch.SetRequired(described.require);
    for (const TensorSpec &input : described.inTensors) {
        launch.AddInTensor({input.desc});
    }
    MKI_RETURN_IF_ERROR(operation->InferShape(launch));
    MKI_RETURN_IF_ERROR(ApplyOutStrides(described, launch));
    MKI_RETURN_IF_ERROR(ApplyInPlace(described, launch));
    MKI_RETURN_IF_ERROR(operation->Validate(launch));
    return launch;
}

Result<std::vector<OwnedTensor>> MaterializeInputs(const Case &described)
{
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
