#include "mki/internal/fork_guard.h"

#include <pthread.h>

#include <chrono>
#include <cstdint>
#include <thread>

namespace Mki::Detail {
namespace {

// These are plain counters, so that a forked child can reset them. Each side raises its own before it reads the
// other's.
constinit std::atomic<int32_t> guardedThreads = 0;
constinit std::atomic<int32_t> forkingThreads = 0;
constinit thread_local int32_t depth = 0;

void Nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

// The wait has a timeout, so that `fork` does not hang on a guarded thread that is stuck, as on a log that nobody
// reads.
void BeforeFork()
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    const int32_t own = depth++ > 0 ? 1 : 0; // the depth lets the host's own fork handlers make calls
    ++forkingThreads;
    while (guardedThreads > own && std::chrono::steady_clock::now() < deadline) {
        Nap();
    }
}

void AfterForkInParent()
{
    --depth;
    --forkingThreads;
}

void AfterForkInChild()
{
    guardedThreads = --depth > 0 ? 1 : 0;
    forkingThreads = 0;
}

[[maybe_unused]] const int kWatchesForks = pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);

} // namespace

void ForkGuard::Enter()
{
    if (depth++ > 0) {
        return;
    }
    for (++guardedThreads; forkingThreads != 0; ++guardedThreads) {
        --guardedThreads;
        while (forkingThreads != 0) {
            Nap();
        }
    }
}

void ForkGuard::Leave()
{
    if (--depth == 0) {
        --guardedThreads;
    }
}

} // namespace Mki::Detail
