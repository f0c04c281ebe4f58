#include "mki/threads.h"

#include <omp.h>
#include <pthread.h>

namespace Mki {
namespace {

// GNU's runtime waits for ever on the threads that the child does not have. The handler is installed at load,
// because the host may use OpenMP and fork before its first call to us.
bool isForkedChild = false;
const bool kWatchesForks = pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; }) == 0;

} // namespace

int32_t DefaultThreadCount() { return omp_get_max_threads(); }

void ParallelFor(Executor *executor, int32_t workers, int64_t tasks, TaskFunction run)
{
    if (tasks > 1 && executor != nullptr) {
        executor->ParallelFor(tasks, run);
    } else if (tasks > 1 && workers > 1 && kWatchesForks && !isForkedChild) {
        // The team always has every worker: GNU's runtime ends and restarts threads whenever its size changes.
#pragma omp parallel for num_threads(workers) schedule(static) firstprivate(run)
        for (int64_t task = 0; task < tasks; ++task) {
            run(task);
        }
    } else {
        for (int64_t task = 0; task < tasks; ++task) {
            run(task);
        }
    }
}

} // namespace Mki
