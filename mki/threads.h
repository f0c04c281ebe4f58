#pragma once

#include <cstdint>

#include "mki/export.h"
#include "mki/utils/function_ref.h"

namespace Mki {

using TaskFunction = FunctionRef<void(int64_t task)>;

/// The host's own parallel-for, for engines that do not want OpenMP's threads.
class Executor {
public:
    virtual ~Executor() = default;
    /// Calls `run` once for each of 0 to `tasks` - 1, on any threads in any order, and returns when all have.
    virtual void ParallelFor(int64_t tasks, TaskFunction run) = 0;
};

/// OpenMP's thread count, which respects `OMP_NUM_THREADS` and the CPU affinity.
MKI_API int32_t DefaultThreadCount();

/// Runs the tasks on `executor`, or on up to `workers` OpenMP threads if that is null. A single task stays on the
/// calling thread, and so does all work in the child of a `fork`. The team is smaller if the system has fewer threads.
MKI_API void ParallelFor(Executor *executor, int32_t workers, int64_t tasks, TaskFunction run);

/// For the first line of `main`. GNU's OpenMP lets idle threads spin for milliseconds, so that processes which share
/// cores stall each other, and it reads its settings only while it is loaded. Unless the user has set them, this
/// starts the program anew with `GOMP_SPINCOUNT`. With another runtime it does nothing.
MKI_API void RestartWithShortSpins(char **argv);

} // namespace Mki
