#include "tools/commands/explain_program.h"

#include <algorithm>

#include "op_desc/json/operation_json.h"
#include "op_desc/param_json.h"
#include "tools/output/printable.h"
#include "tools/output/report.h"
#include "tools/output/table.h"

namespace Mki::Tools {
namespace {

using Node = ProgramExplanation::Node;
using Operand = ProgramExplanation::Operand;
using Storage = ProgramExplanation::Storage;

Json NodeToJson(const Node &node, const Device &device)
{
    const auto nameOf = [](const Operand &operand) { return TextOrNull(operand.name); };
    Json::Object members = {{"name", node.name},
                            {"opName", node.operation->GetName()},
                            {"fused", JsonArrayOf(node.fused)},
                            {"inputs", JsonArrayOf(node.inputs, nameOf)},
                            {"outputs", JsonArrayOf(node.outputs, nameOf)}};
    Explanation selection = node.selection;
    // Only the kernel entries that accept are listed. Most others are for other functions and dtypes, and would repeat
    // for every node.
    std::erase_if(selection.candidates, [](const Candidate &candidate) { return !candidate.accepted; });
    std::ranges::move(Detail::ExplanationToJson(selection, device), std::back_inserter(members));
    return members;
}

Json TensorToJson(const Storage &tensor)
{
    Json::Object members = {{"name", tensor.name}, {"role", ToString(tensor.role)}};
    std::ranges::move(std::get<Json::Object>(ToJson(tensor.desc).value), std::back_inserter(members));
    members.push_back({"arenaOffset", tensor.role == TensorRole::INTERMEDIATE ? Json(tensor.arenaOffset) : Json()});
    return members;
}

std::string ListNames(const std::vector<Operand> &operands)
{
    std::string names;
    for (const Operand &operand : operands) {
        AppendTo(names, operand.storage ? operand.name : "-");
    }
    return names;
}

std::string RemarkOn(const Node &node)
{
    std::string remark;
    for (const std::string &name : node.fused) {
        AppendTo(remark, remark.empty() ? "fused from " + name : name);
    }
    for (const std::string &note : {node.selection.tileNote, node.selection.tuningNote}) {
        if (!note.empty()) {
            AppendTo(remark, note, "; ");
        }
    }
    return remark;
}

} // namespace

Json ProgramToJson(const Case &described, const Device &device, const Result<ProgramExplanation> &program)
{
    Json::Object members = {{"name", described.Label()}, {"device", ToString(device)}};
    Detail::AddCause(members, program.GetStatus());
    if (program.Ok()) {
        const auto node = [&](const Node &each) { return NodeToJson(each, device); };
        members.insert(members.end(), {{"tokens", program->tokens},
                                       {"arenaBytes", program->arenaBytes},
                                       {"scratchBytes", program->scratchBytes},
                                       {"tensors", JsonArrayOf(program->tensors, TensorToJson)},
                                       {"nodes", JsonArrayOf(program->nodes, node)}});
    }
    return members;
}

std::string DescribeProgram(const Case &described, const Device &device, const Result<ProgramExplanation> &program)
{
    const std::string heading = Printable(described.Label()) + '\n';
    if (!program.Ok()) {
        return StrCat(heading, "  refused  ", Printable(program.GetStatus().ToString()), "\n\n");
    }
    Table nodes({{"node"}, {"kernel"}, {"by"}, {"tile"}, {"inputs"}, {"outputs"}});
    for (const Node &node : program->nodes) {
        const Explanation &selection = node.selection;
        nodes.AddRow({node.fused.empty() ? node.name : CountOf(node.fused.size(), "node"),
                      KernelOn(selection.chosen->name, device), ToString(selection.decidedBy),
                      selection.tile.empty() ? "" : ToString(selection.tile), ListNames(node.inputs),
                      ListNames(node.outputs)},
                     RemarkOn(node));
    }
    Table tensors({{"tensor"}, {"role"}, {"descriptor"}, {"arena offset", true}});
    for (const Storage &tensor : program->tensors) {
        tensors.AddRow({tensor.name, ToString(tensor.role), ToString(tensor.desc),
                        tensor.role == TensorRole::INTERMEDIATE ? ToString(tensor.arenaOffset) : ""});
    }
    const auto [least, most] = described.program->program.GetTokens();
    return StrCat(heading,
                  least != most ? StrCat("  tokens   ", program->tokens, ", of ", least, " to ", most, "\n") : "",
                  "  arena    ", CountOf(program->arenaBytes, "byte"), "\n  scratch  ",
                  CountOf(program->scratchBytes, "byte"), "\n\n", nodes.Render(2), "\n", tensors.Render(2), "\n");
}

} // namespace Mki::Tools
