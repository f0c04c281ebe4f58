#pragma once

// What every function of the C API does on its way in and out.

#include <initializer_list>

#include "bindings/c/mki.h"
#include "mki/status.h"
#include "mki/utils/function_ref.h"

namespace Mki::Bindings {

/// An argument that must not be null.
struct Needed {
    const char *name;
    const void *pointer;
};

/// Runs `body` unless a needed argument is null. A failure or an exception becomes a code and this thread's error text.
MkiStatus Guard(const char *function, std::initializer_list<Needed> needed, FunctionRef<Status()> body) noexcept;

/// Nulls the caller's pointer, so that a failure leaves nothing to free.
template <class T> const void *Cleared(T **result)
{
    if (result != nullptr) {
        *result = nullptr;
    }
    return static_cast<const void *>(result);
}

} // namespace Mki::Bindings
