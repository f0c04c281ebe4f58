#include "op_desc/json/program_json.h"

#include <algorithm>

#include "op_desc/json/operation_json.h"
#include "op_desc/param_json.h"

namespace Mki::Detail {
namespace {

Json NodeToJson(const ProgramExplanation::Node &node, const Device &device)
{
    const auto nameOf = [](const ProgramExplanation::Operand &operand) {
        return operand.name.empty() ? Json() : Json(operand.name);
    };
    Json::Object members = {{"name", node.name},
                            {"opName", node.operation->GetName()},
                            {"fused", JsonArrayOf(node.fused)},
                            {"inputs", JsonArrayOf(node.inputs, nameOf)},
                            {"outputs", JsonArrayOf(node.outputs, nameOf)}};
    Explanation selection = node.selection;
    // Only the kernel entries that accept are listed. Most others are for other functions and dtypes, and would repeat
    // for every node.
    std::erase_if(selection.candidates, [](const Candidate &candidate) { return !candidate.accepted; });
    std::ranges::move(ExplanationToJson(selection, device), std::back_inserter(members));
    return members;
}

Json StorageToJson(const ProgramExplanation::Storage &tensor)
{
    Json::Object members = {{"name", tensor.name}, {"role", ToString(tensor.role)}};
    std::ranges::move(std::get<Json::Object>(ToJson(tensor.desc).value), std::back_inserter(members));
    members.push_back({"arenaOffset", tensor.role == TensorRole::INTERMEDIATE ? Json(tensor.arenaOffset) : Json()});
    return members;
}

} // namespace

Json ProgramToJson(const Case &described, const Device &device, const Result<ProgramExplanation> &program)
{
    Json::Object members = {{"name", described.Label()}, {"device", ToString(device)}};
    AddCause(members, program.GetStatus());
    if (program.Ok()) {
        const auto node = [&](const ProgramExplanation::Node &each) { return NodeToJson(each, device); };
        members.insert(members.end(), {{"tokens", program->tokens},
                                       {"arenaBytes", program->arenaBytes},
                                       {"scratchBytes", program->scratchBytes},
                                       {"tensors", JsonArrayOf(program->tensors, StorageToJson)},
                                       {"nodes", JsonArrayOf(program->nodes, node)}});
    }
    return members;
}

} // namespace Mki::Detail
