#include "test_utils/reference.h"

#include <dlfcn.h>

#include <atomic>
#include <exception>
#include <map>
#include <mutex>

#include "asdops/plugin.h"

namespace Mki::Test {
namespace {

std::mutex registeredMutex;
std::atomic<bool> isModuleLoaded = false;

std::map<std::string, Reference> &Registered()
{
    static std::map<std::string, Reference> references;
    return references;
}

// Asks the loader for our folder, since sanitizers intercept dlopen and so lose the caller's search path.
Result<void *> OpenModule()
{
    Dl_info self = {};
    const std::string library = dladdr(&registeredMutex, &self) != 0 ? self.dli_fname : "";
    const std::string path = library.substr(0, library.rfind('/') + 1) + "libmki_goldens.so";
    void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        const char *reason = dlerror();
        return Fail(ErrorCode::UNSUPPORTED, "goldens and baselines need a build with LibTorch (",
                    reason != nullptr ? reason : path, ")");
    }
    isModuleLoaded = true;
    return handle;
}

const Result<void *> &Module()
{
    static const Result<void *> kModule = OpenModule();
    return kModule;
}

// Null if the module, or that function of it, is missing.
template <class Function> Function *ModuleFunction(const std::string &name)
{
    return Module().Ok() ? reinterpret_cast<Function *>(dlsym(*Module(), name.c_str())) : nullptr;
}

Result<Reference> FindReference(const std::string &opName)
{
    {
        const std::scoped_lock lock(registeredMutex);
        if (const auto found = Registered().find(opName); found != Registered().end()) {
            return found->second;
        }
    }
    const std::string symbol = "MkiReferenceOf" + opName;
    auto *describe = reinterpret_cast<void (*)(Reference &)>(FindPluginSymbol(symbol));
    if (describe == nullptr) {
        MKI_RETURN_IF_ERROR(LoadGoldens());
        describe = ModuleFunction<void(Reference &)>(symbol);
    }
    if (describe != nullptr) {
        Reference reference;
        describe(reference);
        return reference;
    }
    return Fail(ErrorCode::UNSUPPORTED, opName, " has no golden");
}

// A registered golden may do without LibTorch, which is then not loaded for this.
void CheckGoldenMemory(bool isChecked)
{
    if (const auto check = isModuleLoaded ? ModuleFunction<void(bool)>("MkiCheckGoldenMemory") : nullptr) {
        check(isChecked);
    }
}

// LibTorch throws, and appends a backtrace to its first line.
template <class Function> auto Catching(const char *what, const Function &function) -> decltype(function())
{
    try {
        return function();
    } catch (const std::exception &error) {
        const std::string_view text = error.what();
        return Fail(ErrorCode::UNSUPPORTED, what, " cannot compute this call: ", text.substr(0, text.find('\n')));
    }
}

} // namespace

void RegisterReference(Reference reference)
{
    const std::scoped_lock lock(registeredMutex);
    Reference &slot = Registered()[reference.opName];
    slot = std::move(reference);
}

Status LoadGoldens() { return Module().GetStatus(); }

GoldenContext ContextOfRun(const Operation &operation, const LaunchParam &call, const GuardedResult &result)
{
    GoldenContext context = GoldenContext::Of(operation, call);
    context.hostOutTensors.assign(result.outputs.begin(), result.outputs.end());
    context.dataError = result.status.Code();
    return context;
}

Status CheckAgainstGolden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const Reference reference, FindReference(context.opDesc.opName));
    if (reference.golden == nullptr) {
        return Fail(ErrorCode::UNSUPPORTED, reference.opName, " has no golden");
    }
    CheckGoldenMemory(true);
    const Status status = Catching("the golden", [&] { return reference.golden(context); });
    CheckGoldenMemory(false);
    return status;
}

Result<Baseline> MakeBaseline(const GoldenContext &context, int32_t threads)
{
    MKI_ASSIGN_OR_RETURN(const Reference reference, FindReference(context.opDesc.opName));
    if (reference.baseline == nullptr) {
        return Fail(ErrorCode::UNSUPPORTED, reference.opName, " has no baseline");
    }
    return Catching("the baseline", [&]() -> Result<Baseline> {
        // A registered baseline may do without LibTorch.
        if (const auto setThreads = ModuleFunction<void(int32_t)>("MkiSetBaselineThreads")) {
            setThreads(threads);
        }
        MKI_ASSIGN_OR_RETURN(Baseline baseline, reference.baseline(context));
        MKI_RETURN_IF_ERROR(baseline());
        return Baseline([run = std::move(baseline)] { return Catching("the baseline", run); });
    });
}

} // namespace Mki::Test
