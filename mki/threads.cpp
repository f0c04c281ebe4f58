#include "mki/threads.h"

#include <omp.h>
#include <pthread.h>

#include "mki/cgroups.h"
#include "mki/float_mode.h"
#include "mki/fork_guard.h"
#include "mki/thread_budget.h"

namespace Mki {
namespace {

// GNU's runtime waits for ever on the threads that the child does not have. The handler is installed at load,
// because the host may use OpenMP and fork before its first call to us.
bool isForkedChild = false;
const bool kWatchesForks = pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; }) == 0;

// Inside the host's own parallel region, a team of one would only allocate.
bool MayStartTeam() { return kWatchesForks && !isForkedChild && omp_get_active_level() < omp_get_max_active_levels(); }

} // namespace

int32_t DefaultThreadCount()
{
    return Detail::AtFirstUse([] { return Detail::ThreadBudget(Detail::CpuQuota()); }).Count();
}

void ParallelFor(Executor *executor, int32_t workers, int64_t tasks, TaskFunction run)
{
    const auto runOnAnyThread = [run](int64_t task) {
        const Detail::StandardFloatMode mode;
        run(task);
    };
    if (tasks > 1 && executor != nullptr) {
        executor->ParallelFor(tasks, runOnAnyThread);
    } else if (tasks > 1 && workers > 1 && MayStartTeam()) {
        // The team always has every worker: GNU's runtime ends and restarts threads whenever its size changes.
#pragma omp parallel for num_threads(workers) schedule(static) firstprivate(runOnAnyThread)
        for (int64_t task = 0; task < tasks; ++task) {
            runOnAnyThread(task);
        }
    } else {
        for (int64_t task = 0; task < tasks; ++task) {
            run(task);
        }
    }
}

} // namespace Mki
