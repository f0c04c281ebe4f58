#pragma once

// Internal: all that compiling decides. It holds no memory of a device.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "asdops/program/arena.h"
#include "asdops/program/graph.h"

namespace Mki::Detail {

/// Nodes that differ only in their memory share one plan. Compiling selects a plan's kernel for every token count, so a
/// new count needs no more than the tiling functions of the plans that it changes.
class Schedule {
public:
    static Result<Schedule> Of(Graph graph, const ProgramOptions &options);

    Status SetTokens(int64_t tokens);
    int64_t GetTokens() const { return tokens_; }
    /// `memory` has the address of each storage. Every node runs, and the first error is returned.
    Status Launch(std::span<std::byte *const> memory, const RunInfo &run);

    const Graph &GetGraph() const { return graph_; }
    /// Returns a storage's descriptor at the current token count.
    const TensorDesc &DescOf(size_t storage) const { return placements_[graph_.storages[storage].form].desc; }
    size_t ArenaOffsetOf(size_t storage) const { return lifetimes_[storage].offset; }
    size_t GetArenaBytes() const { return arenaBytes_; }
    size_t GetScratchBytes() const { return scratchBytes_; }
    ProgramExplanation Explain() const;

private:
    struct Choice {
        int64_t fromTokens;
        size_t kernel;
    };
    struct Plan {
        size_t node = 0; // the first node that uses this plan
        LaunchParam call = {};
        bool varies = false;
        std::vector<Kernel> kernels = {};
        std::vector<Choice> choices = {};
        size_t current = 0; // the index of the kernel for the current token count
    };
    // What a launch needs of an operand, apart from the descriptor in its plan.
    struct Address {
        size_t storage;
        size_t form;
    };

    void SharePlans(const ProgramOptions &options);
    Status PlanEveryCount();
    Status PlaceForms(int64_t tokens);
    void Describe(Plan &plan) const;
    Status Choose(Plan &plan, int64_t tokens);
    Status PackArena(const std::vector<size_t> &formBytes);

    Graph graph_;
    std::vector<Placement> placements_; // indexed by form
    std::vector<Plan> plans_;
    std::vector<size_t> planOfNode_;
    std::vector<Address> addresses_;  // the operands of all nodes, in node order
    std::vector<Lifetime> lifetimes_; // indexed by storage
    int64_t tokens_ = -1;
    size_t arenaBytes_ = 0;
    size_t scratchBytes_ = 0;
};

} // namespace Mki::Detail
