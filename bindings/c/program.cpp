#include "bindings/c/boundary.h"
#include "bindings/c/context.h"
#include "bindings/common/json_program.h"

struct MkiProgram {
    Mki::Bindings::JsonProgram program;
    std::vector<Mki::Binding> bindings = {}; // reused, so that a run allocates nothing

    Mki::Status Read(const MkiBinding *given, size_t count)
    {
        bindings.clear();
        for (size_t i = 0; i < count; ++i) {
            if (given == nullptr || given[i].name == nullptr) {
                return Mki::InvalidArgument("bindings[", i, "] or its name is null");
            }
            Mki::Binding &binding = bindings.emplace_back(given[i].name);
            MKI_ASSIGN_OR_RETURN(const Mki::Device device, Mki::Bindings::ToDevice(given[i].tensor.device));
            MKI_RETURN_IF_ERROR(program.CheckDevice(binding.name, device));
            MKI_RETURN_IF_ERROR(Mki::Bindings::ReadTensor(given[i].tensor, binding.tensor).At(binding.name));
        }
        return {};
    }
};

MkiStatus MkiCompileProgram(MkiContext *context, const char *json, MkiProgram **program)
{
    using namespace Mki::Bindings;
    return Guard(__func__, {{"context", context}, {"json", json}, {"program", Cleared(program)}}, [&]() -> Mki::Status {
        MKI_ASSIGN_OR_RETURN(const Mki::Case described, ParseProgram(json));
        MKI_ASSIGN_OR_RETURN(JsonProgram compiled, JsonProgram::Compile(described, context->queue));
        *program = new MkiProgram{std::move(compiled)};
        (*program)->bindings.reserve(described.program->declared.size());
        return {};
    });
}

void MkiDestroyProgram(MkiProgram *program) { delete program; }

MkiStatus MkiBindTensors(MkiProgram *program, const MkiBinding *bindings, size_t count)
{
    return Mki::Bindings::Guard(__func__, {{"program", program}}, [&]() -> Mki::Status {
        MKI_RETURN_IF_ERROR(program->Read(bindings, count));
        for (const auto &[name, tensor] : program->bindings) {
            MKI_RETURN_IF_ERROR(program->program.Get().Bind(name, tensor));
        }
        return {};
    });
}

MkiStatus MkiRunProgram(MkiProgram *program, const MkiBinding *bindings, size_t count)
{
    return Mki::Bindings::Guard(__func__, {{"program", program}}, [&]() -> Mki::Status {
        MKI_RETURN_IF_ERROR(program->Read(bindings, count));
        return program->program.Get().Run(program->bindings);
    });
}
