#pragma once

// Internal: the caller's tensors of a compiled program.

#include <map>
#include <string>
#include <vector>

#include "asdops/program/schedule.h"

namespace Mki::Detail {

/// Checks only what has changed since the last run, so weights that stay bound cost nothing.
class Bindings {
public:
    /// Refuses a program whose token count cannot be read from the dims of any bound tensor.
    static Result<Bindings> For(const Graph &graph);

    Status Bind(std::string_view name, const Tensor &tensor);
    /// Takes the tensors of one run, and those of `Bind` for the other names. Then it sets the schedule's token count,
    /// checks the tensors against it, and puts their addresses in `memory`.
    Status Apply(std::span<const Binding> given, Schedule &schedule, std::span<std::byte *> memory);

private:
    struct Bound {
        size_t storage;
        bool isWritten;
        bool varies;
        Tensor lasting = {};     // the one given to `Bind`
        Tensor tensor = {};      // the one that the latest run used
        uint64_t givenInRun = 0; // 0 if `tensor` is the lasting one
        bool isChecked = false;
    };
    // The axis that gives the token count.
    struct Counter {
        size_t bound;
        size_t axis;
    };

    Result<Bound *> Find(std::string_view name);
    Status Use(Bound &bound, std::string_view name, const Tensor &tensor);
    Status UseForOneRun(std::span<const Binding> given);
    Status SetTokens(Schedule &schedule) const;
    Status CheckOverlaps(const Graph &graph) const;
    static Status CheckLayout(const Bound &bound, const Schedule &schedule);

    std::vector<Bound> bound_;
    std::map<std::string, size_t, std::less<>> byName_;
    std::optional<Counter> counter_;
    std::vector<Bound *> passing_; // the entries that hold a tensor given to `Run`; it has capacity for all entries
    uint64_t run_ = 0;
    bool isApplied_ = false;
};

} // namespace Mki::Detail
