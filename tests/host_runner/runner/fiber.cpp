#include "tests/host_runner/runner/fiber.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace Mki::HostRunner {
namespace {

namespace Context = boost::context::detail;

boost::context::protected_fixedsize_stack Stacks() { return {size_t{256} * 1024}; }

#ifdef __SANITIZE_ADDRESS__
constexpr auto kStartSwitch = &__sanitizer_start_switch_fiber;
constexpr auto kFinishSwitch = &__sanitizer_finish_switch_fiber;
constexpr auto kForgetFrames = &__asan_unpoison_memory_region;
#else
constexpr auto kStartSwitch = [](void **, const void *, size_t) {};
constexpr auto kFinishSwitch = [](void *, const void **, size_t *) {};
constexpr auto kForgetFrames = [](const void *, size_t) {};
#endif

} // namespace

Fiber::Fiber(void (*body)())
    : body_(body), stack_(Stacks().allocate()), own_(Context::make_fcontext(stack_.sp, stack_.size, &Start))
{
}

Fiber::~Fiber()
{
    kForgetFrames(Bottom(), stack_.size);
    Stacks().deallocate(stack_);
}

void Fiber::Resume()
{
    void *fakeStack = nullptr;
    kStartSwitch(&fakeStack, Bottom(), stack_.size);
    own_ = Context::jump_fcontext(own_, this).fctx;
    kFinishSwitch(fakeStack, nullptr, nullptr);
}

void Fiber::Suspend()
{
    void *fakeStack = nullptr;
    kStartSwitch(&fakeStack, callerBottom_, callerSize_);
    const Context::transfer_t from = Context::jump_fcontext(caller_, nullptr);
    Arrive(from, fakeStack);
}

void Fiber::Start(Context::transfer_t from)
{
    auto *self = static_cast<Fiber *>(from.data);
    self->Arrive(from, nullptr);
    for (;;) {
        self->body_();
        self->Suspend();
    }
}

void Fiber::Arrive(Context::transfer_t from, void *fakeStack)
{
    kFinishSwitch(fakeStack, &callerBottom_, &callerSize_);
    caller_ = from.fctx;
}

} // namespace Mki::HostRunner
