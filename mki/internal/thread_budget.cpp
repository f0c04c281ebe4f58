#include "mki/internal/thread_budget.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>

namespace Mki::Detail {
namespace {

// 0 on a machine with more CPUs than a `cpu_set_t` holds.
int32_t CountAllowedCpus()
{
    cpu_set_t cpus;
    return pthread_getaffinity_np(pthread_self(), sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

// GNU's runtime keeps this as its count, however the host narrows the affinity later.
const int32_t kCpusAtLoad = CountAllowedCpus();

bool HasText(const char *text) { return text != nullptr && *text != '\0'; }

} // namespace

ThreadBudget::ThreadBudget(std::optional<int64_t> cpuQuota)
    : processors_(omp_get_num_procs()),
      allowed_(static_cast<int32_t>(std::min<int64_t>(processors_, cpuQuota.value_or(processors_)))),
      isSetByVariable_(HasText(std::getenv("OMP_NUM_THREADS")))
{
}

int32_t ThreadBudget::Count() const
{
    // OpenMP does not say whether `omp_set_num_threads` was called, so its default is known by its value.
    const int32_t count = omp_get_max_threads();
    const bool isDefault = !isSetByVariable_ && (count == processors_ || count == kCpusAtLoad);
    return isDefault ? std::min(count, allowed_) : count;
}

} // namespace Mki::Detail
