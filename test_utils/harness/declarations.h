#pragma once

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "asdops/plugin.h"

namespace Mki::Test {

/// What operations declare by name: at run time, or through a function `<prefix><name>` that a library exports.
template <class T> class Declarations {
public:
    explicit Declarations(std::string_view prefix) : prefix_(prefix) {}

    void Register(std::string_view name, T value)
    {
        const std::scoped_lock lock(mutex_);
        registered_[std::string(name)] = std::move(value);
    }

    /// The registered one, else a plug-in's, else the built-in one, else the default.
    T Find(std::string_view name)
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = registered_.find(name); found != registered_.end()) {
            return found->second;
        }
        T value = {};
        const std::string exported = StrCat(prefix_, name);
        void *ofPlugin = FindPluginSymbol(exported);
        if (void *symbol = ofPlugin != nullptr ? ofPlugin : dlsym(RTLD_DEFAULT, exported.c_str())) {
            reinterpret_cast<void (*)(T &)>(symbol)(value);
        }
        return value;
    }

private:
    std::string_view prefix_;
    std::mutex mutex_;
    std::map<std::string, T, std::less<>> registered_;
};

} // namespace Mki::Test
