#include "bindings/common/json_program.h"

#include <algorithm>

#include "mki/threads.h"

namespace Mki::Bindings {

Result<Case> ParseProgram(std::string_view json, std::string_view origin)
{
    MKI_ASSIGN_OR_RETURN(std::vector<Case> cases, ParseCases(json, origin, CaseUse::PLAN));
    if (cases.size() != 1 || cases[0].program == nullptr) {
        return InvalidArgument(origin, ": it needs to be one case, with \"nodes\"");
    }
    MKI_RETURN_IF_ERROR(cases[0].program->program.GetStatus());
    return std::move(cases[0]);
}

Result<Target> TargetNamed(std::string_view name)
{
    MKI_ASSIGN_OR_RETURN(Target target, Target::Named(name.empty() ? "cpu" : name));
    target.workers = target.IsCpu() ? std::min(DefaultThreadCount(), Target::kMaxWorkers) : target.workers;
    return target;
}

Result<JsonProgram> JsonProgram::Compile(const Case &described, std::shared_ptr<Queue> queue)
{
    MKI_ASSIGN_OR_RETURN(const Target target, TargetNamed(ToString(queue->stream.GetDevice())));
    ProgramOptions options = OptionsOf(described, target);
    options.stream = &queue->stream;
    options.communicator = queue->communicator ? &*queue->communicator : nullptr;
    MKI_ASSIGN_OR_RETURN(CompiledProgram compiled, described.program->program.Compile(options));
    JsonProgram program(std::move(queue), std::move(compiled), described.program->declared);
    for (size_t i = 0; i < described.inTensors.size(); ++i) {
        const TensorSpec &spec = described.inTensors[i];
        if (program.declared_[i].role == TensorRole::INPUT && spec.desc.Rank() == 0 &&
            (std::holds_alternative<FillSource>(spec.source) || std::holds_alternative<DataSource>(spec.source))) {
            MKI_RETURN_IF_ERROR(program.BindNumber(program.declared_[i].name, spec));
        }
    }
    return program;
}

Status JsonProgram::BindNumber(std::string_view name, const TensorSpec &spec)
{
    MKI_ASSIGN_OR_RETURN(const OwnedTensor number, Materialize(spec));
    const size_t bytes = number.tensor.desc.ByteSize();
    MKI_ASSIGN_OR_RETURN(Buffer memory, Buffer::Allocate(bytes, GetStream().GetDevice()));
    MKI_RETURN_IF_ERROR(CopyMemory(memory.Data(), number.tensor.data, bytes, GetStream()));
    MKI_RETURN_IF_ERROR(GetStream().Synchronize());
    return compiled_.Bind(name, {number.tensor.desc, numbers_.emplace_back(std::move(memory)).Data(), bytes});
}

Status JsonProgram::CheckDevice(std::string_view name, const Device &device) const
{
    const Device own = GetStream().GetDevice();
    return device == own ? Status() : InvalidArgument(name, " is on ", device, ", but the program is on ", own);
}

} // namespace Mki::Bindings
