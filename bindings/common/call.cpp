#include "bindings/common/call.h"

#include <algorithm>
#include <utility>

#include "asdops/registry.h"
#include "op_desc/json/operation_json.h"

namespace Mki::Bindings {
namespace {

bool IsPresent(const Tensor &tensor) { return tensor.desc.IsPresent(); }

template <class Tensors> Tensor &GrowTo(Tensors &tensors, size_t index)
{
    if (index >= tensors.size()) {
        tensors.resize(index + 1);
    }
    return tensors[index];
}

} // namespace

Status Call::Pin(std::string_view kernel)
{
    if (!kernel.empty()) {
        MKI_RETURN_IF_ERROR(operation_->FindKernel(kernel).GetStatus());
    }
    launch_.SetPin(kernel);
    return {};
}

Status Call::SetThreads(const FieldValue &threads)
{
    const FieldInfo field = {.name = "threads", .kind = FieldKind::INTEGER, .min = 1, .max = Target::kMaxWorkers};
    MKI_ASSIGN_OR_RETURN(const FieldValue number, field.Coerce(threads));
    threads_ = static_cast<int32_t>(std::get<int64_t>(number));
    return {};
}

Status Call::Require(std::string_view promise)
{
    const FieldInfo field = {.name = "require", .kind = FieldKind::ENUM, .enumerators = MkiEnumerators(Promise())};
    MKI_ASSIGN_OR_RETURN(const FieldValue number, field.Coerce(std::string(promise)));
    launch_.SetRequired({launch_.GetRequired(), static_cast<Promise>(std::get<int64_t>(number))});
    return {};
}

std::string Call::NameOf(Slot slot) const
{
    const OperationSpec &spec = operation_->GetSpec();
    std::string name = StrCat(spec.name, slot.isOutput ? ": output " : ": input ", slot.index);
    if (!slot.isOutput && (slot.index < spec.inputs.size() || spec.repeatsLastInput)) {
        name += StrCat(" (", spec.inputs[std::min(slot.index, spec.inputs.size() - 1)].name, ")");
    }
    return name;
}

Tensor &Call::TensorAt(Slot slot)
{
    return slot.isOutput ? GrowTo(launch_.GetOutTensors(), slot.index) : GrowTo(launch_.GetInTensors(), slot.index);
}

Status Call::Set(Slot slot, Tensor tensor, const Device &device)
{
    TensorAt(slot) = std::move(tensor);
    const Status status = UseDevice(device);
    return status.Ok() ? status : status.At(NameOf(slot));
}

Status Call::Set(Slot slot, const DLTensor &tensor)
{
    const Result<Device> device = ToDevice(tensor.device);
    Status status = device.Ok() ? UseDevice(*device) : device.GetStatus();
    if (status.Ok()) {
        status = ReadTensor(tensor, TensorAt(slot));
    }
    return status.Ok() ? status : status.At(NameOf(slot));
}

Status Call::Complete(std::string_view target)
{
    MKI_RETURN_IF_ERROR(ChooseTarget(target).At(operation_->GetName()));
    DropTrailingAbsentInputs();
    return InferAbsentOutputs();
}

Result<Plan> Call::MakePlan(std::string_view target)
{
    MKI_RETURN_IF_ERROR(Complete(target));
    MKI_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, operation_->Plan(launch_));
    return Plan{*this, std::move(kernel)};
}

std::string Call::Explain(std::string_view target)
{
    Status status = Complete(target);
    if (status.Ok()) {
        status = operation_->Validate(launch_); // `Explain` would correct a wrong output in silence
    }
    const Explanation explanation = status.Ok() ? operation_->Explain(launch_) : Explanation{.status = status};
    return ToString(Json(Detail::ExplanationToJson(explanation, GetDevice())));
}

void Call::StartLike(const Plan &plan)
{
    *this = plan.call;
    launch_.GetInTensors().clear();
    launch_.GetOutTensors().clear();
}

void Call::CompleteLike(const Plan &plan)
{
    DropTrailingAbsentInputs();
    LaunchParam::OutTensors &outputs = launch_.GetOutTensors();
    const LaunchParam::OutTensors &planned = plan.call.launch_.GetOutTensors();
    if (outputs.empty()) {
        outputs.resize(planned.size());
    }
    for (size_t i = 0; i < std::min(outputs.size(), planned.size()); ++i) {
        if (!IsPresent(outputs[i])) {
            outputs[i].desc = planned[i].desc;
        }
    }
}

Status Call::UseDevice(const Device &device)
{
    if (device_ && *device_ != device) {
        return InvalidArgument("it is on ", device, ", but the call is on ", *device_);
    }
    device_ = device;
    return {};
}

Status Call::ChooseTarget(std::string_view name)
{
    MKI_ASSIGN_OR_RETURN(Target target, name.empty() ? Target::Of(GetDevice()) : Target::Named(name));
    if (target.IsCpu()) {
        // A host such as PyTorch may have changed the count, and a team of another size would restart its threads.
        target.workers = threads_ ? *threads_ : std::min(DefaultThreadCount(), Target::kMaxWorkers);
    }
    launch_.SetTarget(target);
    device_ = target.device;
    return {};
}

// One plan then serves a call that leaves an optional input off and one that passes it as absent.
void Call::DropTrailingAbsentInputs()
{
    LaunchParam::InTensors &inputs = launch_.GetInTensors();
    const OperationSpec &spec = operation_->GetSpec();
    while (!inputs.empty() && inputs.size() <= spec.inputs.size() && !IsPresent(inputs.back())) {
        inputs.pop_back();
    }
}

// `InferShape` overwrites descriptors, so it never sees those of the caller's own outputs.
Status Call::InferAbsentOutputs()
{
    LaunchParam::OutTensors &outputs = launch_.GetOutTensors();
    if (outputs.empty()) {
        return operation_->InferShape(launch_);
    }
    if (std::ranges::all_of(outputs, IsPresent)) {
        return {};
    }
    const LaunchParam::OutTensors given = std::exchange(outputs, {});
    MKI_RETURN_IF_ERROR(operation_->InferShape(launch_));
    outputs.resize(given.size());
    for (size_t i = 0; i < given.size(); ++i) {
        if (IsPresent(given[i])) {
            outputs[i] = given[i];
        }
    }
    return operation_->Validate(launch_);
}

std::string DescribeOperations() { return ToString(JsonArrayOf(GetOperations(), Detail::OperationToJson)); }

} // namespace Mki::Bindings
