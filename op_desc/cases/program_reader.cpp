#include "op_desc/cases/program_reader.h"

#include <algorithm>

#include "asdops/tile_shape.h"
#include "op_desc/cases/program_nodes.h"
#include "op_desc/cases/tensor_reader.h"
#include "op_desc/program_case.h"

namespace Mki::Detail {
namespace {

struct Tokens {
    TokenRange range = {};
    int64_t run = 1;
};

Result<Tokens> ReadTokens(const JsonCursor &object)
{
    MKI_RETURN_IF_ERROR(object.CheckKeys(std::to_array<std::string_view>({"min", "max", "run"})));
    Tokens tokens;
    MKI_ASSIGN_OR_RETURN(const JsonCursor max, object.Require("max"));
    MKI_ASSIGN_OR_RETURN(tokens.run = tokens.range.max, max.ReadInteger(1, kMaxProgramTokens));
    if (const auto min = object.Find("min")) {
        MKI_ASSIGN_OR_RETURN(tokens.range.min, min->ReadInteger(0, tokens.range.max));
    }
    if (const auto run = object.Find("run")) {
        MKI_ASSIGN_OR_RETURN(tokens.run, run->ReadInteger(tokens.range.min, tokens.range.max));
    }
    return tokens;
}

class ProgramReader {
public:
    ProgramReader(const JsonCursor &object, const std::filesystem::path &folder, CaseUse use, Case &described,
                  ProgramCase &program)
        : object_(object), folder_(folder), use_(use), described_(described), program_(program),
          nodes_(program.program, object.Find("tokens").has_value())
    {
    }

    Status Read()
    {
        MKI_RETURN_IF_ERROR(ForEachNamed("inputs", &ProgramReader::ReadInput));
        const size_t firstState = program_.inputNames.size();
        MKI_RETURN_IF_ERROR(ForEachNamed("states", &ProgramReader::ReadState));
        MKI_RETURN_IF_ERROR(nodes_.ReadNodes(*object_.Find("nodes")));
        if (const auto outputs = object_.Find("outputs")) {
            MKI_RETURN_IF_ERROR(outputs->ForEach([this](const JsonCursor &name) { return ReadOutput(name); }));
        }
        std::vector<std::string> &results = program_.resultNames;
        results.insert(results.end(), program_.inputNames.begin() + firstState, program_.inputNames.end());
        if (results.empty()) {
            return object_.Refuse(R"(a program needs "outputs" or "states")");
        }
        if (const auto fuse = object_.Find("fuse")) {
            const bool *flag = fuse->Get().GetIf<bool>();
            if (flag == nullptr) {
                return fuse->Needs("true or false");
            }
            program_.fuse = *flag;
        }
        sortedResults_.assign(results.begin(), results.end());
        std::ranges::sort(sortedResults_);
        return ForEachNamed("expected", &ProgramReader::ReadExpected);
    }

private:
    Status ForEachNamed(std::string_view key, Status (ProgramReader::*read)(const std::string &, const JsonCursor &))
    {
        const std::optional<JsonCursor> table = object_.Find(key);
        if (!table) {
            return {};
        }
        const auto *members = table->Get().GetIf<Json::Object>();
        if (members == nullptr) {
            return table->Needs("an object with a tensor for each name");
        }
        for (const JsonMember &member : *members) {
            MKI_RETURN_IF_ERROR((this->*read)(member.key, table->Child(member.value)));
        }
        return {};
    }

    // `dims` becomes the tensor's as they are written.
    Result<TensorSpec> ReadTensor(const JsonCursor &tensor, bool isInput, ProgramDims &dims) const
    {
        const std::optional<JsonCursor> written = tensor.Find("dims");
        if (written) {
            MKI_ASSIGN_OR_RETURN(dims, nodes_.ReadDims(*written));
        }
        const Dims ofRun = DimsAt(dims, program_.tokens);
        MKI_ASSIGN_OR_RETURN(TensorSpec spec, ReadTensorSpec(tensor, folder_, written ? &ofRun : nullptr));
        dims = written ? dims : ToProgramDims(spec.desc.dims);
        MKI_RETURN_IF_ERROR(CheckSource(tensor, spec, isInput, use_ == CaseUse::RUN && !described_.expectError));
        return spec;
    }

    Status Declare(const std::string &name, const JsonCursor &tensor, bool isState)
    {
        ProgramDims dims;
        MKI_ASSIGN_OR_RETURN(const TensorSpec spec, ReadTensor(tensor, true, dims));
        const TensorDesc desc = spec.CallDesc();
        Program &program = program_.program;
        if (desc.IsPacked() && (isState || dims != ToProgramDims(desc.dims))) {
            return tensor.Refuse("a packed weight is an input with fixed dims");
        }
        described_.inTensors.push_back(spec);
        program_.inputNames.push_back(name);
        program_.declared.push_back({name, isState ? TensorRole::STATE : TensorRole::INPUT, desc.dtype, dims});
        if (isState) {
            return nodes_.Define(tensor, name, program.State(name, desc.dtype, dims, desc.strides));
        }
        return nodes_.Define(tensor, name,
                             desc.IsPacked() ? program.Input(name, desc)
                                             : program.Input(name, desc.dtype, dims, desc.strides));
    }
    Status ReadInput(const std::string &name, const JsonCursor &tensor) { return Declare(name, tensor, false); }
    Status ReadState(const std::string &name, const JsonCursor &tensor) { return Declare(name, tensor, true); }

    Status ReadOutput(const JsonCursor &name)
    {
        MKI_ASSIGN_OR_RETURN(const Value value, nodes_.Find(name));
        program_.program.Output(program_.resultNames.emplace_back(*name.ReadText()), value);
        program_.declared.push_back({*name.ReadText(), TensorRole::OUTPUT, value.GetDtype(), value.GetDims()});
        return {};
    }

    Status ReadExpected(const std::string &name, const JsonCursor &tensor)
    {
        if (described_.expectError) {
            return tensor.Refuse(R"(a case with "expectError" has no outputs to expect)");
        }
        if (!std::ranges::binary_search(sortedResults_, name)) {
            return tensor.Refuse("no output or state is called \"", name, "\"", DidYouMean(name, sortedResults_));
        }
        ProgramDims dims;
        MKI_ASSIGN_OR_RETURN(described_.outTensors.emplace_back(), ReadTensor(tensor, false, dims));
        program_.expectedNames.push_back(name);
        return {};
    }

    const JsonCursor &object_;
    const std::filesystem::path &folder_;
    CaseUse use_;
    Case &described_;
    ProgramCase &program_;
    NodeReader nodes_;
    std::vector<std::string_view> sortedResults_;
};

} // namespace

Status ReadProgram(const JsonCursor &object, const std::filesystem::path &folder, CaseUse use, Case &described)
{
    const std::optional<JsonCursor> given = object.Find("tokens");
    MKI_ASSIGN_OR_RETURN(const Tokens tokens, given ? ReadTokens(*given) : Tokens());
    auto program = std::make_shared<ProgramCase>(ProgramCase{Program(described.name, tokens.range), tokens.run});
    // A file means the same whatever tile its reader's thread has set.
    const TileShape ambient = std::exchange(TileShape::Current(), {});
    const Status status = ProgramReader(object, folder, use, described, *program).Read();
    TileShape::Current() = ambient;
    described.program = std::move(program);
    return status;
}

} // namespace Mki::Detail
