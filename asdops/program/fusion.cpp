#include "asdops/program/fusion.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>

#include "asdops/internal/operation_list.h"
#include "asdops/params/norm.h"
#include "kernels/shared/fusion/chain.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "mki/internal/fork_guard.h"
#include "mki/internal/hooks.h"

namespace Mki::Detail {
namespace {

using AsdOps::Fusion::ChainStep;
using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Elewise;
using Node = Graph::Node;

constexpr size_t kNoNode = SIZE_MAX;

bool IsBuiltIn(const KernelRow &row)
{
    const std::set<std::string> &builtIn = AtFirstUse([] {
        std::set<std::string> names;
        for (const OperationSpec &spec : AsdOps::BuiltInOperations()) {
            std::ranges::transform(spec.kernels, std::inserter(names, names.end()), &KernelRow::name);
        }
        return names;
    });
    return builtIn.contains(row.name);
}

// Returns the node as a step of a chain, with its operands unset, or nothing if it is not pointwise on floats.
std::optional<ChainStep> StepOf(const Node &node)
{
    ChainStep step;
    if (const auto *elewise = node.call.GetParam().GetIf<Elewise>()) {
        step.elewise = elewise->elewiseType;
    } else if (const auto *activation = node.call.GetParam().GetIf<Activation>()) {
        step.activation = activation->activationType;
    } else {
        return std::nullopt;
    }
    step.from = node.call.GetInDesc(0).dtype;
    step.to = node.call.GetOutDesc(0).dtype;
    const bool isMixed = node.call.HasInTensor(1) && node.call.GetInDesc(1).dtype != step.from;
    const bool fits = !isMixed && kFloatDtypes.Contains(step.from) && kFloatDtypes.Contains(step.to) &&
                      !AsdOps::Pointwise::kActivationTraits[step.activation].isGated;
    return fits ? std::optional(step) : std::nullopt;
}

struct OpenChain {
    AsdOps::Fusion::Chain param = {};
    std::vector<size_t> inputs = {};
    std::vector<std::string> names = {};

    // Appends a step, where `previous` is the chain's result so far. Returns false if the chain then exceeds its
    // limits.
    bool Append(ChainStep step, const Node &node, size_t previous)
    {
        const auto operandOf = [&](size_t value) -> int16_t {
            if (value == previous) {
                return ChainStep::kPrevious;
            }
            if (std::ranges::count(inputs, value) == 0) {
                inputs.push_back(value);
            }
            return std::ranges::find(inputs, value) - inputs.begin();
        };
        step.first = operandOf(node.values[0]);
        step.second = node.call.HasInTensor(1) ? operandOf(node.values[1]) : ChainStep::kNone;
        param.steps.push_back(std::bit_cast<int64_t>(step));
        names.push_back(node.name);
        return param.steps.size() <= AsdOps::Fusion::kMaxChainSteps && inputs.size() <= AsdOps::Fusion::kMaxChainInputs;
    }
};

// A producer is always merged into its consumer, and so runs later than it was recorded.
class Fuser {
public:
    explicit Fuser(Graph &graph)
        : graph_(graph), producers_(graph.values.size(), kNoNode), readers_(graph.storages.size())
    {
        size_t stateWrites = 0;
        for (size_t number = 0; number < graph.nodes.size(); ++number) {
            for (const size_t value : graph.nodes[number].Inputs()) {
                if (value != kNoValue) {
                    readers_[graph.values[value].storage].push_back({number, value});
                }
            }
            for (const size_t value : graph.nodes[number].Outputs()) {
                const bool isState = graph.StorageOf(value).role == TensorRole::STATE;
                producers_[value] = isState ? kNoNode : number;
                stateWrites += isState ? 1 : 0;
            }
            stateWrites_.push_back(stateWrites);
        }
    }

    void FuseChains()
    {
        std::map<size_t, OpenChain> chains; // by their last node
        for (size_t number = 0; number < graph_.nodes.size(); ++number) {
            const Node &node = graph_.nodes[number];
            const std::optional<ChainStep> step = StepOf(node);
            // The strided kernels transpose in tiles, which a chain does not.
            if (step && IsFree(node) && node.operation->GetBestKernel(node.call)->GetRow().family->name != "strided") {
                chains[number] = Extend(chains, *step, number);
            }
        }
        for (const auto &[number, chain] : chains) {
            if (chain.names.size() > 1) {
                Node &node = graph_.nodes[number];
                node = Merged(node, AsdOps::Fusion::ChainOperation(), chain.param, chain.inputs, {node.values.back()});
                node.fused = chain.names;
            }
        }
    }

    // Norm adds a residual by itself, and gives the sum as its second output.
    void FuseNorms()
    {
        for (size_t number = 0; number < graph_.nodes.size(); ++number) {
            Node &norm = graph_.nodes[number];
            if (norm.call.GetParam().GetIf<AsdOps::OpParam::Norm>() == nullptr || norm.Outputs().size() != 1 ||
                !IsFoldableSum(norm.values[0], number)) {
                continue;
            }
            Node &add = graph_.nodes[producers_[norm.values[0]]];
            const auto inputOr = [&](size_t input) {
                return norm.call.HasInTensor(input) ? norm.values[input] : kNoValue;
            };
            std::vector<size_t> inputs = {add.values[0], inputOr(1), inputOr(2), add.values[1]};
            if (constexpr size_t kGate = 4; norm.call.HasInTensor(kGate)) {
                inputs.push_back(norm.values[kGate]);
            }
            Node both =
                Merged(norm, *norm.operation, norm.call.GetParam(), inputs, {norm.values.back(), norm.values[0]});
            both.call.SetRequired({add.call.GetRequired(), norm.call.GetRequired()});
            if (IsFree(add) && IsFree(norm) && IsFree(both)) {
                both.fused = {add.name, norm.name};
                norm = std::move(both);
                add.operation = nullptr;
            }
        }
    }

    void DropMergedNodes()
    {
        std::erase_if(graph_.nodes, [](const Node &node) { return node.operation == nullptr; });
        for (Node &node : graph_.nodes) {
            if (!node.fused.empty()) {
                node.name = StrCat(node.fused.front(), node.fused.size() == 2 ? " and " : " to ", node.fused.back());
            }
        }
    }

private:
    struct Reader {
        size_t node;
        size_t value;

        friend bool operator==(const Reader &, const Reader &) = default;
    };

    // Whether the node may be fused, which it may not if a pin, a tile or a plug-in decides how it runs.
    bool IsFree(const Node &node)
    {
        if (!node.call.GetPin().empty() || !node.call.GetTile().empty()) {
            return false;
        }
        if (!isPinned_.contains(node.operation)) { // by the environment
            isPinned_[node.operation] = node.operation->Explain(node.call).decidedBy == DecidedBy::PIN;
        }
        const std::unique_ptr<Kernel> kernel = node.operation->GetBestKernel(node.call);
        return !isPinned_[node.operation] && kernel != nullptr && IsBuiltIn(kernel->GetRow());
    }

    // Whether the producer of `value` can be delayed until `consumer`. No node between them may write a state, since
    // the producer may read it.
    bool MayWaitFor(size_t value, size_t consumer) const
    {
        const size_t producer = value != kNoValue ? producers_[value] : kNoNode;
        return producer != kNoNode && stateWrites_[producer] == stateWrites_[consumer];
    }

    // Whether `value` can stay in registers: only `consumer` reads it, and does not broadcast it.
    bool IsLink(size_t value, size_t consumer) const
    {
        const auto isConsumer = [&](const Reader &reader) { return reader == Reader{consumer, value}; };
        return MayWaitFor(value, consumer) && graph_.IsWholeIntermediate(value) &&
               std::ranges::all_of(readers_[graph_.values[value].storage], isConsumer) &&
               graph_.FormOf(value).dims == graph_.FormOf(graph_.nodes[consumer].values.back()).dims;
    }

    OpenChain Extend(std::map<size_t, OpenChain> &chains, const ChainStep &step, size_t number)
    {
        const Node &node = graph_.nodes[number];
        for (const size_t value : node.Inputs()) {
            const auto before = IsLink(value, number) ? chains.find(producers_[value]) : chains.end();
            if (before == chains.end()) {
                continue;
            }
            if (OpenChain longer = before->second; longer.Append(step, node, value)) {
                graph_.nodes[before->first].operation = nullptr;
                chains.erase(before);
                return longer;
            }
        }
        OpenChain chain;
        chain.Append(step, node, kNoValue);
        return chain;
    }

    bool IsFoldableSum(size_t sum, size_t norm) const
    {
        if (!MayWaitFor(sum, norm)) {
            return false;
        }
        const Node &add = graph_.nodes[producers_[sum]];
        const auto *elewise = add.call.GetParam().GetIf<Elewise>();
        // Another layout of x could select another kernel, which adds in another order.
        const auto isLikeSum = [&](size_t term) {
            return graph_.IsWhole(term) && graph_.FormOf(term).dims == graph_.FormOf(sum).dims;
        };
        const auto isNoLater = [&](const Reader &reader) { return reader.node <= norm; };
        return add.operation != nullptr && elewise != nullptr && elewise->elewiseType == Elewise::ELEWISE_ADD &&
               isLikeSum(add.values[0]) && isLikeSum(add.values[1]) &&
               std::ranges::count_if(readers_[graph_.values[sum].storage], isNoLater) == 1;
    }

    Node Merged(const Node &last, const Operation &operation, const Any &param, const std::vector<size_t> &inputs,
                const std::vector<size_t> &outputs) const
    {
        Node node = {.name = last.name, .operation = &operation, .values = inputs};
        node.values.insert(node.values.end(), outputs.begin(), outputs.end());
        node.call.SetParam(param);
        node.call.SetTarget(last.call.GetTarget());
        for (const size_t value : inputs) {
            node.call.AddInTensor({graph_.LargestOf(value)});
        }
        for (const size_t value : outputs) {
            node.call.AddOutTensor({graph_.LargestOf(value)});
        }
        return node;
    }

    Graph &graph_;
    std::vector<size_t> producers_;            // the node that makes each value, unless that is a view or a state
    std::vector<std::vector<Reader>> readers_; // indexed by storage
    std::vector<size_t> stateWrites_;          // how many state writes there are up to and including each node
    std::map<const Operation *, bool> isPinned_;
};

} // namespace

void Fuse(Graph &graph)
{
    Fuser fuser(graph);
    if (!IsRecordingCalls()) { // no case file can name a chain
        fuser.FuseChains();
    }
    fuser.FuseNorms();
    fuser.DropMergedNodes();
}

} // namespace Mki::Detail
