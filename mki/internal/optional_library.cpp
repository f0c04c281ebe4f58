#include "mki/internal/optional_library.h"

#include <dlfcn.h>

#include "mki/utils/log/log.h"

namespace Mki::Detail {
namespace {

void *OpenAny(std::initializer_list<std::string> names, int flags)
{
    for (const std::string &name : names) {
        if (void *handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | flags)) {
            return handle;
        }
    }
    return nullptr;
}

} // namespace

OptionalLibrary::OptionalLibrary(std::initializer_list<std::string> names)
    : handle_(OpenAny(names, RTLD_NOLOAD)), isHosts_(handle_ != nullptr)
{
    handle_ = isHosts_ ? handle_ : OpenAny(names, 0);
    isComplete_ = handle_ != nullptr;
    if (!isComplete_) {
        MKI_LOG(INFO) << "an optional library is not loaded: " << dlerror();
    }
}

void *OptionalLibrary::Address(const char *symbol)
{
    void *address = isComplete_ ? dlsym(handle_, symbol) : nullptr;
    if (address == nullptr && isComplete_) {
        MKI_LOG(WARN) << "an optional library is not used, because it lacks " << symbol;
        isComplete_ = false;
    }
    return address;
}

} // namespace Mki::Detail
