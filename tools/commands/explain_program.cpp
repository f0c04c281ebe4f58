#include "tools/commands/explain_program.h"

#include <algorithm>

#include "tools/output/printable.h"
#include "tools/output/report.h"
#include "tools/output/table.h"

namespace Mki::Tools {
namespace {

using Node = ProgramExplanation::Node;
using Operand = ProgramExplanation::Operand;
using Storage = ProgramExplanation::Storage;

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
