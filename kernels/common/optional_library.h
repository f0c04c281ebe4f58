#pragma once

#include <memory>
#include <string>

#include "mki/status.h"

namespace AsdOps {

/// A shared library that is loaded at run time, and never unloaded. Linking a large one would slow the start of every
/// process, and stop it on a machine that lacks the library.
class OptionalLibrary {
public:
    /// Looks where the system's loader does, then in `folder`.
    OptionalLibrary(const std::string &name, const std::string &folder);

    /// Null if it is missing.
    template <class Function> Function *Find(const char *symbol)
    {
        return reinterpret_cast<Function *>(Address(symbol));
    }

    /// Whether the library and all that was asked of it were found. The log says why not.
    bool IsComplete() const { return isComplete_; }

private:
    void *Address(const char *symbol);

    void *handle_;
    bool isComplete_;
};

/// Owns what a C library's `create(&object, arguments...)` makes. `Check` turns the library's code into a `Status`.
template <auto Check, class Object, class Code, class... Params, class... Arguments>
Mki::Result<std::shared_ptr<Object>> Create(Code (*create)(Object **, Params...), Code (*destroy)(Object *),
                                            Arguments... arguments)
{
    Object *object = nullptr;
    MKI_RETURN_IF_ERROR(Check(create(&object, arguments...)));
    return std::shared_ptr<Object>(object, destroy);
}

} // namespace AsdOps

/// Declares a member that points to the function of the same name.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define MKI_IMPORT(library, function) decltype(::function) *function = (library).Find<decltype(::function)>(#function)
