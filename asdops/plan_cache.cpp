#include "asdops/plan_cache.h"

#include "mki/tuning_hook.h"

namespace Mki {

Result<const Kernel *> PlanCache::Get(const Operation &operation, const LaunchParam &launch)
{
    // Plans from before a tuning file was loaded are never found again, and age out.
    const uint64_t epoch = Detail::tuningEpoch.load(std::memory_order_relaxed);
    const uint64_t hash = HashWord(launch.PlanHash(), reinterpret_cast<uintptr_t>(&operation) + epoch);
    auto found = byHash_.find(hash);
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
    // A call with the same hash gives up its entry, which is now the first.
    if (found == byHash_.end()) {
        if (!entries_.empty() && entries_.size() >= capacity_) {
            byHash_.erase(entries_.back().hash);
            entries_.splice(entries_.begin(), entries_, std::prev(entries_.end()));
        } else {
            entries_.emplace_front();
        }
        byHash_.emplace(hash, entries_.begin());
    }
    entries_.front() = {hash, std::move(kernel)};
    return entries_.front().kernel.get();
}

} // namespace Mki
