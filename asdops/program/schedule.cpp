#include "asdops/program/schedule.h"

#include <algorithm>
#include <map>

#include "asdops/program/fusion.h"
#include "mki/formats/packed_layout.h"

namespace Mki::Detail {
namespace {

// Bounds compile time. It limits the token counts times the plans and layouts that depend on them, each of which takes
// a microsecond or two.
constexpr int64_t kMaxPlanning = int64_t{1} << 25;

// Visits the inputs, then the outputs.
template <class Visit> void ForEachTensor(LaunchParam &call, const Visit &visit)
{
    for (Tensor &tensor : call.GetInTensors()) {
        visit(tensor);
    }
    for (Tensor &tensor : call.GetOutTensors()) {
        visit(tensor);
    }
}

void AvoidAllocation(const Operation &operation, LaunchParam &call)
{
    const Promises asked = call.GetRequired();
    call.SetRequired({asked, Promise::NO_ALLOCATION});
    if (operation.GetBestKernel(call) == nullptr) {
        call.SetRequired(asked);
    }
}

// A program is recorded for no particular target, so its packed weights get their layout here.
void LayOutWeights(Graph &graph, DeviceKind device)
{
    const auto layOut = [device](TensorDesc &desc) { desc.layout = LayoutOn(device, desc.format); };
    for (size_t form = 0; form < graph.forms.size(); ++form) {
        layOut(graph.forms[form].base);
        layOut(graph.largest[form].desc);
    }
    for (Graph::Node &node : graph.nodes) {
        ForEachTensor(node.call, [&](Tensor &tensor) { layOut(tensor.desc); });
    }
}

} // namespace

Result<Schedule> Schedule::Of(Graph graph, const ProgramOptions &options)
{
    MKI_RETURN_IF_ERROR(options.target.Validate());
    for (Graph::Node &node : graph.nodes) {
        node.call.SetTarget(options.target);
        node.call.SetRequired({node.call.GetRequired(), options.required});
    }
    LayOutWeights(graph, options.target.device.kind);
    if (options.fuse) {
        Fuse(graph);
    }
    Schedule schedule;
    schedule.placements_ = graph.largest;
    schedule.graph_ = std::move(graph);
    schedule.SharePlans(options);
    MKI_RETURN_IF_ERROR(schedule.PlanEveryCount());
    return schedule;
}

void Schedule::SharePlans(const ProgramOptions &options)
{
    std::map<std::pair<uint64_t, std::vector<size_t>>, size_t> known;
    for (const Graph::Node &node : graph_.nodes) {
        std::vector<size_t> forms;
        bool varies = false;
        for (const size_t value : node.values) {
            const bool isPresent = value != kNoValue;
            forms.push_back(isPresent ? graph_.values[value].form : kNoValue);
            addresses_.push_back({isPresent ? graph_.values[value].storage : kNoValue, forms.back()});
            varies = varies || (isPresent && graph_.FormOf(value).varies);
        }
        const auto [entry, isNew] = known.try_emplace({node.call.PlanHash(), forms}, plans_.size());
        const Graph::Node &first = isNew ? node : graph_.nodes[plans_[entry->second].node];
        if (isNew || first.operation != node.operation || !first.call.PlansLike(node.call)) {
            entry->second = plans_.size();
            plans_.push_back({planOfNode_.size(), node.call, varies});
            if (!options.mayAllocate) {
                AvoidAllocation(*node.operation, plans_.back().call);
            }
        }
        planOfNode_.push_back(entry->second);
    }
}

Status Schedule::PlaceForms(int64_t tokens)
{
    for (size_t id = 0; id < placements_.size(); ++id) {
        if (const Form &form = graph_.forms[id]; form.varies) {
            Result<Placement> placement = form.At(tokens, placements_[form.parent]);
            if (!placement.Ok()) {
                const auto value = std::ranges::find(graph_.values, id, &Graph::Slot::form);
                return graph_.AtCount(placement.GetStatus(), tokens).At(value->name);
            }
            placements_[id] = std::move(*placement);
        }
    }
    return {};
}

void Schedule::Describe(Plan &plan) const
{
    const size_t *value = graph_.nodes[plan.node].values.data();
    ForEachTensor(plan.call, [&](Tensor &tensor) {
        if (const size_t id = *value++; id != kNoValue) {
            tensor.desc = placements_[graph_.values[id].form].desc;
            tensor.dataSize = tensor.desc.ByteSize();
        }
    });
}

Status Schedule::Choose(Plan &plan, int64_t tokens)
{
    Describe(plan);
    MKI_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, graph_.nodes[plan.node].operation->Plan(plan.call));
    scratchBytes_ = std::max(scratchBytes_, kernel->GetKernelInfo().GetScratchBytes());
    const auto isAlike = [&](const Kernel &other) { return &other.GetRow() == &kernel->GetRow(); };
    const size_t kept = std::ranges::find_if(plan.kernels, isAlike) - plan.kernels.begin();
    if (kept == plan.kernels.size()) {
        plan.kernels.push_back(std::move(*kernel));
    }
    if (plan.choices.empty() || plan.choices.back().kernel != kept) {
        plan.choices.push_back({tokens, kept});
    }
    return {};
}

// A smaller token count may select another kernel or need more scratch, so every count is planned.
Status Schedule::PlanEveryCount()
{
    const auto [least, most] = graph_.tokens;
    const int64_t varying =
        std::ranges::count(plans_, true, &Plan::varies) + std::ranges::count(graph_.forms, true, &Form::varies);
    if (varying * (most - least) > kMaxPlanning) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, varying, " distinct calls and layouts for each of ",
                    most - least + 1, " token counts are past the limit of ", kMaxPlanning, " in all");
    }
    std::vector<size_t> formBytes(placements_.size());
    for (int64_t tokens = least; tokens <= (varying != 0 ? most : least); ++tokens) {
        MKI_RETURN_IF_ERROR(PlaceForms(tokens));
        for (size_t form = 0; form < formBytes.size(); ++form) {
            formBytes[form] = std::max(formBytes[form], placements_[form].desc.ByteSize());
        }
        for (Plan &plan : plans_) {
            if (const Status status = plan.varies || tokens == least ? Choose(plan, tokens) : Status(); !status.Ok()) {
                return (plan.varies ? graph_.AtCount(status, tokens) : status).At(graph_.nodes[plan.node].name);
            }
        }
    }
    MKI_RETURN_IF_ERROR(PackArena(formBytes));
    return SetTokens(most);
}

Status Schedule::PackArena(const std::vector<size_t> &formBytes)
{
    lifetimes_.assign(graph_.storages.size(), {.firstNode = SIZE_MAX});
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
        for (const size_t value : graph_.nodes[node].values) {
            if (value != kNoValue) {
                const Graph::Storage &storage = graph_.StorageOf(value);
                Lifetime &lifetime = lifetimes_[graph_.values[value].storage];
                const size_t bytes = storage.role == TensorRole::INTERMEDIATE ? formBytes[storage.form] : 0;
                lifetime = {bytes, std::min(lifetime.firstNode, node), node};
            }
        }
    }
    MKI_ASSIGN_OR_RETURN(arenaBytes_, PackByLifetime(lifetimes_));
    return {};
}

Status Schedule::SetTokens(int64_t tokens)
{
    if (tokens == tokens_) {
        return {};
    }
    if (tokens < graph_.tokens.min || tokens > graph_.tokens.max) {
        return InvalidArgument("the token count is ", tokens, ", outside ", graph_.tokens.min, "..", graph_.tokens.max);
    }
    tokens_ = -1;
    MKI_RETURN_IF_ERROR(PlaceForms(tokens));
    for (Plan &plan : plans_) {
        if (plan.varies) {
            Describe(plan);
            plan.current = std::prev(std::ranges::upper_bound(plan.choices, tokens, {}, &Choice::fromTokens))->kernel;
            MKI_RETURN_IF_ERROR(plan.kernels[plan.current].Tile(plan.call));
        }
    }
    tokens_ = tokens;
    return {};
}

Status Schedule::Launch(std::span<std::byte *const> memory, const RunInfo &run)
{
    Status first;
    const Address *address = addresses_.data();
    for (size_t node = 0; node < planOfNode_.size(); ++node) {
        Plan &plan = plans_[planOfNode_[node]];
        ForEachTensor(plan.call, [&](Tensor &tensor) {
            if (const auto [storage, form] = *address++; storage != kNoValue) {
                tensor.data = memory[storage] + placements_[form].byteOffset;
            }
        });
        if (const Status status = plan.kernels[plan.current].Run(plan.call, run); !status.Ok() && first.Ok())
            [[unlikely]] {
            first = status.At(graph_.nodes[node].name);
        }
    }
    return first;
}

ProgramExplanation Schedule::Explain() const
{
    ProgramExplanation program = {graph_.name, tokens_, arenaBytes_, scratchBytes_};
    std::vector<size_t> listed; // without the intermediates that fusion has removed
    for (size_t id = 0; id < graph_.storages.size(); ++id) {
        const Graph::Storage &storage = graph_.storages[id];
        const Lifetime &lifetime = lifetimes_[id];
        listed.push_back(program.tensors.size());
        if (storage.role != TensorRole::INTERMEDIATE || lifetime.firstNode <= lifetime.lastNode) {
            program.tensors.push_back({storage.name, storage.role, DescOf(id), lifetime.offset, lifetime.lastNode});
        }
    }
    const auto operandOf = [&](size_t value) -> ProgramExplanation::Operand {
        if (value == kNoValue) {
            return {};
        }
        const Graph::Slot &slot = graph_.values[value];
        return {slot.name, listed[slot.storage], placements_[slot.form].byteOffset};
    };
    for (const Graph::Node &node : graph_.nodes) {
        const Plan &plan = plans_[planOfNode_[program.nodes.size()]];
        ProgramExplanation::Node explained = {node.name, node.fused, node.operation, plan.call};
        std::ranges::transform(node.Inputs(), std::back_inserter(explained.inputs), operandOf);
        std::ranges::transform(node.Outputs(), std::back_inserter(explained.outputs), operandOf);
        explained.selection =
            plan.node < program.nodes.size() ? program.nodes[plan.node].selection : node.operation->Explain(plan.call);
        program.nodes.push_back(std::move(explained));
    }
    return program;
}

} // namespace Mki::Detail
