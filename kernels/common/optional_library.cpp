#include "kernels/common/optional_library.h"

#include <dlfcn.h>

#include "mki/utils/log/log.h"

namespace AsdOps {
namespace {

void *Open(const std::string &path)
{
    void *handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) {
        MKI_LOG(INFO) << "an optional library is not loaded: " << dlerror();
    }
    return handle;
}

void *OpenEither(const std::string &name, const std::string &folder)
{
    void *handle = Open(name);
    return handle != nullptr ? handle : Open(folder + "/" + name);
}

} // namespace

OptionalLibrary::OptionalLibrary(const std::string &name, const std::string &folder)
    : handle_(OpenEither(name, folder)), isComplete_(handle_ != nullptr)
{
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

} // namespace AsdOps
