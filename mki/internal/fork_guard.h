#pragma once

// Internal: process-wide state that the child of a `fork` can still use. A child has only the thread that forked, so a
// lock that another thread held, or a static that it was building, would stay so for ever.

#include <atomic>
#include <cstddef>
#include <mutex>
#include <new>

namespace Mki::Detail {

/// While one lives, a `fork` on another thread waits, for five seconds at most. Guards nest, and do not exclude each
/// other. Make the guard before taking the lock that it is for.
class ForkGuard {
public:
    ForkGuard() { Enter(); }
    ForkGuard(const ForkGuard &) = delete;
    ForkGuard &operator=(const ForkGuard &) = delete;
    ~ForkGuard() { Leave(); }

    static void Enter();
    static void Leave();
};

/// A mutex that a child finds unlocked.
// NOLINTBEGIN(readability-identifier-naming): spelled for std::scoped_lock
class ForkSafeMutex {
public:
    void lock()
    {
        ForkGuard::Enter();
        mutex_.lock();
    }
    void unlock()
    {
        mutex_.unlock();
        ForkGuard::Leave();
    }

private:
    std::mutex mutex_;
};
// NOLINTEND(readability-identifier-naming)

/// Returns a static that the lambda `make` initialises at first use, and that a forked child never finds half built. It
/// is not on the heap, and is never destroyed, so that the destructors of the host's statics may still use it.
template <class Make> auto &AtFirstUse(const Make &make)
{
    using T = decltype(make());
    static constinit std::atomic<T *> made = nullptr;
    if (T *value = made.load(std::memory_order_acquire)) [[likely]] {
        return *value;
    }
    const ForkGuard guard;
    alignas(T) static std::byte storage[sizeof(T)];
    static T *const kValue = new (storage) T(make());
    made.store(kValue, std::memory_order_release);
    return *kValue;
}

} // namespace Mki::Detail
