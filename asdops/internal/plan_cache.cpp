#include "asdops/internal/plan_cache.h"

#include "mki/internal/hooks.h"

namespace Mki {

Result<const Kernel *> PlanCache::Get(const Operation &operation, const LaunchParam &launch)
{
    // Plans from before a tuning file was loaded are never found again, and age out.
    const uint64_t epoch = Detail::tuningEpoch.load(std::memory_order_relaxed);
    const uint64_t hash = HashWord(launch.PlanHash(), reinterpret_cast<uintptr_t>(&operation) + epoch);
    const auto found = byHash_.find(hash);
    if (found != byHash_.end()) {
        entries_.splice(entries_.begin(), entries_, found->second);
        const Kernel &kernel = *found->second->kernel;
        if (&kernel.GetOperation() == &operation && kernel.IsPlannedFor(launch)) {
            ++hits_;
            return &kernel;
        }
    }
    ++misses_;
    MKI_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, operation.Plan(launch));
    if (found != byHash_.end()) { // another call with the same hash
        Drop(found->second);
    }
    stateBytes_ += kernel->GetKernelInfo().GetStateBytes();
    entries_.push_front({hash, std::move(kernel)});
    byHash_.emplace(hash, entries_.begin());
    while (entries_.size() > 1 && (entries_.size() > capacity_ || stateBytes_ > maxStateBytes_)) {
        Drop(std::prev(entries_.end()));
    }
    return entries_.front().kernel.get();
}

void PlanCache::Drop(std::list<Entry>::iterator entry)
{
    stateBytes_ -= entry->kernel->GetKernelInfo().GetStateBytes();
    byHash_.erase(entry->hash);
    entries_.erase(entry);
}

} // namespace Mki
