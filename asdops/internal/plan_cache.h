#pragma once

// Internal: the plans of one Context.

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>

#include "mki/operation.h"

namespace Mki {

/// Holds up to `capacity` plans with up to `maxStateBytes` of state, and drops the least recently used.
class PlanCache {
public:
    PlanCache(size_t capacity, size_t maxStateBytes) : capacity_(capacity), maxStateBytes_(maxStateBytes) {}

    /// The plan for this call, made if there is none. It is valid until the next `Get`.
    Result<const Kernel *> Get(const Operation &operation, const LaunchParam &launch);

    size_t Size() const { return entries_.size(); }
    size_t StateBytes() const { return stateBytes_; }
    uint64_t Hits() const { return hits_; }
    uint64_t Misses() const { return misses_; }

private:
    struct Entry {
        uint64_t hash = 0;
        std::unique_ptr<Kernel> kernel;
    };

    void Drop(std::list<Entry>::iterator entry);

    size_t capacity_;
    size_t maxStateBytes_;
    size_t stateBytes_ = 0;
    uint64_t hits_ = 0;
    uint64_t misses_ = 0;
    std::list<Entry> entries_; // most recently used first
    std::unordered_map<uint64_t, std::list<Entry>::iterator> byHash_;
};

} // namespace Mki
