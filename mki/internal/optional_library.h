#pragma once

#include <initializer_list>
#include <memory>
#include <string>

#include "mki/status.h"

namespace Mki::Detail {

/// A shared library that is loaded at run time, and never unloaded. Linking a large one would slow the start of every
/// process, and stop it on a machine that lacks the library.
class OptionalLibrary {
public:
    /// Takes one of those names that the process has loaded, or else the first that the system's loader finds.
    explicit OptionalLibrary(std::initializer_list<std::string> names);

    /// Null if it is missing.
    template <class Function> Function *Find(const char *symbol)
    {
        return reinterpret_cast<Function *>(Address(symbol));
    }

    /// Whether the library and all that was asked of it were found. The log says why not.
    bool IsComplete() const { return isComplete_; }
    /// Whether the host had loaded it before, so that its settings are the host's to choose.
    bool IsHosts() const { return isHosts_; }

private:
    void *Address(const char *symbol);

    void *handle_;
    bool isHosts_;
    bool isComplete_;
};

/// Owns what a C library's `create(&object, arguments...)` makes. `Check` turns the library's code into a `Status`.
template <auto Check, class Object, class Code, class... Params, class... Arguments>
Result<std::shared_ptr<Object>> Create(Code (*create)(Object **, Params...), Code (*destroy)(Object *),
                                       Arguments... arguments)
{
    Object *object = nullptr;
    MKI_RETURN_IF_ERROR(Check(create(&object, arguments...)));
    return std::shared_ptr<Object>(object, destroy);
}

} // namespace Mki::Detail

/// Declares a member that points to the function of the same name.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define MKI_IMPORT(library, function) decltype(::function) *function = (library).Find<decltype(::function)>(#function)
