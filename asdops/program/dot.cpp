#include <map>

#include "asdops/compiled_program.h"

namespace Mki {
namespace {

// A quoted label in which Graphviz finds no escape of its own and no entity.
std::string Label(const std::vector<std::string> &lines)
{
    std::string label = "label=\"";
    for (const std::string &line : lines) {
        label += &line != lines.data() ? "\\n" : "";
        for (const char letter : line) {
            if (letter == '"' || letter == '\\') {
                label += {'\\', letter};
            } else if (letter == '&') {
                label += "&amp;";
            } else {
                label += static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? ' ' : letter;
            }
        }
    }
    return label + '"';
}

std::string Describe(const TensorDesc &desc) { return StrCat(desc.dtype, desc.dims, desc.IsPacked() ? " packed" : ""); }

} // namespace

std::string ToDot(const ProgramExplanation &program)
{
    std::string dot = StrCat("digraph {\n  labelloc=t\n  ", Label({program.name}), "\n");
    std::map<size_t, std::string> writers; // whatever last set each tensor
    for (size_t id = 0; id < program.tensors.size(); ++id) {
        if (const ProgramExplanation::Storage &tensor = program.tensors[id]; tensor.role != TensorRole::INTERMEDIATE) {
            writers[id] = StrCat("t", id);
            dot +=
                StrCat("  t", id, " [", Label({StrCat(tensor.role, " ", tensor.name), Describe(tensor.desc)}), "]\n");
        }
    }
    for (size_t number = 0; number < program.nodes.size(); ++number) {
        const ProgramExplanation::Node &node = program.nodes[number];
        const std::string id = StrCat("n", number);
        std::vector<std::string> lines = node.fused.empty() ? std::vector{node.name} : node.fused;
        lines.push_back(node.selection.chosen != nullptr ? node.selection.chosen->name : "");
        dot += StrCat("  ", id, " [shape=box, ", node.fused.empty() ? "" : "style=filled, ", Label(lines), "]\n");
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            if (const ProgramExplanation::Operand &input = node.inputs[i]; input.storage) {
                const std::string &from = writers[*input.storage];
                const bool isLabelled = from[0] == 'n' || input.name != program.tensors[*input.storage].name;
                dot += StrCat(
                    "  ", from, " -> ", id,
                    isLabelled ? StrCat(" [", Label({input.name, Describe(node.call.GetInDesc(i))}), "]") : "", "\n");
            }
        }
        for (const ProgramExplanation::Operand &output : node.outputs) {
            const TensorRole role = program.tensors[*output.storage].role;
            if (role != TensorRole::INTERMEDIATE) {
                dot += StrCat("  ", id, " -> t", *output.storage, role == TensorRole::STATE ? " [style=dashed]" : "",
                              "\n");
            }
            writers[*output.storage] = id;
        }
    }
    return dot + "}\n";
}

} // namespace Mki
