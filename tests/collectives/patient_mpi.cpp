// A waiting rank of MPICH spins. With more ranks than cores, each exchange then lasts until the scheduler steps in:
// milliseconds. Preloaded, this makes the rank give way whenever its network layer, UCX, has nothing for it.
#include <dlfcn.h>

#include <thread>

extern "C" unsigned ucp_worker_progress(void *worker) // NOLINT(readability-identifier-naming): UCX's name
{
    static const auto kProgress = reinterpret_cast<decltype(&ucp_worker_progress)>(
        dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress"));
    const unsigned events = kProgress(worker);
    if (events == 0) {
        std::this_thread::yield();
    }
    return events;
}
