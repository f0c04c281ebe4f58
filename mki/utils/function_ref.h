#pragma once

#include <concepts>
#include <utility>

namespace Mki {

template <class Signature> class FunctionRef;

/// A borrowed callable. Unlike std::function it never allocates, so launches can use it.
template <class R, class... Args> class FunctionRef<R(Args...)> {
public:
    template <std::invocable<Args...> F>
    FunctionRef(const F &function)
        : object_(&function), call_([](const void *object, Args... args) -> R {
              return (*static_cast<const F *>(object))(std::forward<Args>(args)...);
          })
    {
    }

    R operator()(Args... args) const { return call_(object_, std::forward<Args>(args)...); }

private:
    const void *object_;
    R (*call_)(const void *, Args...);
};

} // namespace Mki
