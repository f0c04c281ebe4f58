#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/stack_context.hpp>

#include <cstddef>

namespace Mki::HostRunner {

/// A stack on which a function can be suspended. It uses Boost's bare context switch, because `boost::context::fiber`
/// also switches where AddressSanitizer cannot be told.
class Fiber {
public:
    /// The first `Resume` calls `body`, and so does each one after it has returned.
    explicit Fiber(void (*body)());
    Fiber(const Fiber &) = delete;
    Fiber &operator=(const Fiber &) = delete;
    /// Drops a suspended call without unwinding it.
    ~Fiber();

    /// Runs until the body returns or suspends.
    void Resume();
    /// Goes back to the caller of `Resume`. Only the body calls this.
    void Suspend();

private:
    static void Start(boost::context::detail::transfer_t from);
    void Arrive(boost::context::detail::transfer_t from, void *fakeStack);
    void *Bottom() const { return static_cast<std::byte *>(stack_.sp) - stack_.size; }

    void (*body_)();
    boost::context::stack_context stack_;
    boost::context::detail::fcontext_t own_;
    boost::context::detail::fcontext_t caller_ = nullptr;
    const void *callerBottom_ = nullptr;
    size_t callerSize_ = 0;
};

} // namespace Mki::HostRunner
