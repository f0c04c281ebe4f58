#include "op_desc/program_case.h"

#include <map>

#include "asdops/registry.h"

namespace Mki {
namespace {

using SpecsByName = std::map<std::string_view, const TensorSpec *>;

TensorSpec SpecOf(const SpecsByName &inputs, const std::string &name, const TensorDesc &desc)
{
    if (const auto input = inputs.find(name); input != inputs.end()) {
        return *input->second;
    }
    return {desc, kAnyFloatDtypes.Contains(desc.dtype) || !desc.IsPresent() ? TensorSource() : FillSource()};
}

} // namespace

ProgramOptions OptionsOf(const Case &described, const Target &target)
{
    ProgramOptions options = {.target = target, .required = described.require, .fuse = described.program->fuse};
    options.target.workers = target.IsCpu() ? described.threads.value_or(target.workers) : target.workers;
    return options;
}

Result<ProgramExplanation> ExplainProgram(const Case &described, const Target &target)
{
    return described.program->program.Explain(OptionsOf(described, target), described.program->tokens);
}

std::vector<std::pair<size_t, size_t>> InPlacePairs(const ProgramExplanation::Node &node)
{
    std::vector<std::pair<size_t, size_t>> pairs;
    for (const auto &[output, input] : node.operation->GetSpec().inPlace) {
        if (output < node.outputs.size() && input < node.inputs.size() &&
            node.outputs[output].storage == node.inputs[input].storage &&
            node.outputs[output].byteOffset == node.inputs[input].byteOffset) {
            pairs.emplace_back(output, input);
        }
    }
    return pairs;
}

Result<std::vector<Case>> CasesOfNodes(const Case &described, const Target &target)
{
    MKI_ASSIGN_OR_RETURN(const ProgramExplanation program, ExplainProgram(described, target));
    SpecsByName inputs;
    for (size_t i = 0; i < described.inTensors.size(); ++i) {
        inputs[described.program->inputNames[i]] = &described.inTensors[i];
    }
    std::vector<Case> cases;
    for (const ProgramExplanation::Node &node : program.nodes) {
        if (AutoGen::GetOpByName(node.operation->GetName()) == nullptr) {
            continue;
        }
        Case &single = cases.emplace_back(); // with an initialiser list, g++ warns of an unset `batchAxes`
        single.name = StrCat(described.Label(), ": ", node.name);
        single.opName = node.operation->GetName();
        single.param = node.call.GetParam();
        single.seed = described.seed;
        single.kernel = node.call.GetPin();
        single.tile = node.call.GetTile();
        single.require = node.call.GetRequired();
        single.inPlace = InPlacePairs(node);
        single.threads = described.threads;
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            single.inTensors.push_back(SpecOf(inputs, node.inputs[i].name, node.call.GetInDesc(i)));
        }
        for (const Tensor &output : node.call.GetOutTensors()) {
            single.outStrides.push_back(output.desc.strides);
        }
    }
    return cases;
}

} // namespace Mki
