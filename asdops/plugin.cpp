#include "asdops/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <ranges>

#include "asdops/internal/registry_update.h"
#include "asdops/registry.h"
#include "mki/internal/fork_guard.h"
#include "mki/version.h"

namespace Mki {
namespace {

static_assert(std::string_view(kHeaderVersion) == MKI_VERSION, "kHeaderVersion must be the project's version");

constinit Detail::ForkSafeMutex pluginMutex;

std::vector<void *> &Libraries()
{
    static std::vector<void *> libraries;
    return libraries;
}

Status CheckRows(const OperationSpec &spec)
{
    for (auto row = spec.kernels.begin(); row != spec.kernels.end(); ++row) {
        if (row->name.empty() || row->family == nullptr || row->family->tiling == nullptr) {
            return InvalidArgument("the kernel \"", row->name, "\" needs a name, and a family with a tiling function");
        }
        if (row->signature.variant != Signature::kAnyVariant && spec.variantOf == nullptr) {
            return InvalidArgument(row->name, " has a variant, but the operation has no variantOf");
        }
        const auto hasSameName = [&row](const KernelRow &other) { return EqualsIgnoringCase(other.name, row->name); };
        if (std::any_of(spec.kernels.begin(), row, hasSameName)) {
            return InvalidArgument("there is already a kernel called ", row->name);
        }
    }
    return {};
}

Status AddOperation(const OperationSpec &spec, std::vector<OperationSpec> &specs)
{
    if (spec.name.empty() || spec.param == nullptr || spec.inferShape == nullptr ||
        (spec.repeatsLastInput && spec.inputs.empty())) {
        return InvalidArgument("the operation \"", spec.name,
                               "\" needs a name, a parameter type, inferShape, and an input if one repeats");
    }
    const auto clashes = [&spec](std::string_view other) {
        return IsNameOfOperation(spec.name, other) || IsNameOfOperation(other, spec.name);
    };
    if (std::ranges::any_of(GetOperations(), clashes, &Operation::GetName) ||
        std::ranges::any_of(specs, clashes, &OperationSpec::name)) {
        return InvalidArgument("there is already an operation called ", spec.name);
    }
    specs.push_back(spec);
    return {};
}

Status PrependKernel(const Plugin::AddedKernel &added, std::vector<OperationSpec> &specs)
{
    auto spec = std::ranges::find_if(
        specs, [&added](const OperationSpec &each) { return IsNameOfOperation(added.opName, each.name); });
    if (spec == specs.end()) {
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(added.opName));
        spec = specs.insert(specs.end(), operation->GetSpec());
    }
    spec->kernels.insert(spec->kernels.begin(), added.row);
    return {};
}

// The caller holds the mutex.
Status Register(const Plugin &plugin)
{
    std::vector<OperationSpec> specs;
    for (const OperationSpec &spec : plugin.operations) {
        MKI_RETURN_IF_ERROR(AddOperation(spec, specs));
    }
    for (const Plugin::AddedKernel &added : plugin.kernels | std::views::reverse) {
        MKI_RETURN_IF_ERROR(PrependKernel(added, specs).At(added.row.name));
    }
    for (const OperationSpec &spec : specs) {
        MKI_RETURN_IF_ERROR(CheckRows(spec).At(spec.name));
    }
    PublishOperations(std::move(specs));
    return {};
}

// The version is read first, through a C function, because the C++ types of another version may have other layouts.
Result<Plugin> Describe(void *library)
{
    const auto version = reinterpret_cast<const char *(*)()>(dlsym(library, "MkiPluginVersion"));
    if (version != nullptr && version() != Version()) {
        return Fail(ErrorCode::UNSUPPORTED, "it was built for mki ", version(), ", and this is ", Version(),
                    "; build it again");
    }
    const auto describe = reinterpret_cast<void (*)(Plugin &)>(dlsym(library, "MkiDescribePlugin"));
    if (version == nullptr || describe == nullptr) {
        return InvalidArgument("it is no plug-in: it lacks MKI_EXPORT_PLUGIN");
    }
    try {
        Plugin plugin;
        describe(plugin);
        return plugin;
    } catch (const std::exception &error) {
        return InvalidArgument("describing it failed: ", error.what());
    }
}

Status Load(const std::filesystem::path &file)
{
    // The loader would look for a bare name in the system's folders.
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(file, error);
    if (error || !std::filesystem::is_regular_file(path, error)) {
        return Fail(ErrorCode::NOT_FOUND, "cannot open it: ", error ? error.message() : "it is no file");
    }
    const auto close = [](void *handle) { dlclose(handle); };
    std::unique_ptr<void, decltype(close)> library(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), close);
    if (library == nullptr) {
        const char *reason = dlerror();
        return InvalidArgument("cannot load it: ", reason != nullptr ? reason : "");
    }
    MKI_ASSIGN_OR_RETURN(const Plugin plugin, Describe(library.get()));
    const std::scoped_lock lock(pluginMutex);
    MKI_RETURN_IF_ERROR(Register(plugin));
    Libraries().push_back(library.release());
    return {};
}

} // namespace

Status RegisterPlugin(const Plugin &plugin)
{
    const std::scoped_lock lock(pluginMutex);
    return Register(plugin);
}

Status LoadPlugin(const std::filesystem::path &file) { return Load(file).At(file.string()); }

void *FindPluginSymbol(const std::string &name)
{
    const std::scoped_lock lock(pluginMutex);
    for (void *library : Libraries() | std::views::reverse) {
        if (void *symbol = dlsym(library, name.c_str())) {
            return symbol;
        }
    }
    return nullptr;
}

} // namespace Mki
