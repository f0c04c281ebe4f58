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
    /// Refuses a program whose token count no bound tensor would show.
    static Result<Bindings> For(const Graph &graph);

    Status Bind(std::string_view name, const Tensor &tensor);
    /// Sets the schedule's token count, checks the tensors against it, and puts their addresses in `memory`.
    Status Apply(Schedule &schedule, std::span<std::byte *> memory);

private:
    struct Bound {
        size_t storage;
        bool isWritten;
        bool varies;
        Tensor tensor = {};
        bool isChecked = false;
    };
    // The axis that gives the token count.
    struct Counter {
        size_t bound;
        size_t axis;
    };

    Status SetTokens(Schedule &schedule) const;
    Status Check(const Bound &bound, const Schedule &schedule) const;

    std::vector<Bound> bound_;
    std::map<std::string, size_t, std::less<>> byName_;
    std::optional<Counter> counter_;
    bool isApplied_ = false;
};

} // namespace Mki::Detail
