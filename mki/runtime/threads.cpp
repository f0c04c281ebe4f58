#include "mki/threads.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "mki/internal/cgroups.h"
#include "mki/internal/float_mode.h"
#include "mki/internal/fork_guard.h"
#include "mki/internal/thread_budget.h"

namespace Mki {
namespace {

// GNU's runtime waits for ever on the threads that the child does not have. The handler is installed at load,
// because the host may use OpenMP and fork before its first call to us.
bool isForkedChild = false;
const bool kWatchesForks = pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; }) == 0;

// Inside the host's own parallel region, a team of one would only allocate.
bool MayStartTeam() { return kWatchesForks && !isForkedChild && omp_get_active_level() < omp_get_max_active_levels(); }

// Each thread starts the next and waits for it, so all are alive at once. `missing` counts down.
void *StartThreads(void *missing)
{
    auto &count = *static_cast<int32_t *>(missing);
    pthread_t next = {};
    if (count-- > 0 && pthread_create(&next, nullptr, StartThreads, missing) == 0) {
        pthread_join(next, nullptr);
    } else {
        ++count;
    }
    return nullptr;
}

// OpenMP ends the process if it cannot start a thread, so before a team grows we test with pthreads that the threads
// can be started.
int32_t TeamSize(int32_t workers)
{
    thread_local int32_t proven = 1;
    thread_local bool isAtLimit = false;
    if (workers > proven && !isAtLimit) [[unlikely]] {
        int32_t missing = workers - proven;
        StartThreads(&missing);
        isAtLimit = missing != 0;
        proven = isAtLimit ? proven + (workers - proven - missing) / 4 : workers; // the host needs room too
    }
    return std::min(workers, proven);
}

} // namespace

void RestartWithShortSpins(char **argv)
{
    const bool isGnu = dlsym(RTLD_DEFAULT, "acc_get_num_devices") != nullptr; // only GNU's runtime has OpenACC too
    if (!isGnu || std::getenv("OMP_WAIT_POLICY") != nullptr || std::getenv("GOMP_SPINCOUNT") != nullptr) {
        return;
    }
    // This spin lasts tens of microseconds, which covers the gap between two calls of a step.
    setenv("GOMP_SPINCOUNT", "1000", 0);
    std::error_code ignored; // the program then goes on as it is
    execv(std::filesystem::read_symlink("/proc/self/exe", ignored).c_str(), argv);
}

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
    } else if (tasks > 1 && MayStartTeam() && TeamSize(workers) > 1) {
        // The team always has every worker: GNU's runtime ends and restarts threads whenever its size changes.
#pragma omp parallel for num_threads(TeamSize(workers)) schedule(static) firstprivate(runOnAnyThread)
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
