#include "asdops/registry.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <sstream>
#include <string>
#include <vector>

#include "asdops/operation_list.h"
#include "kernels/common/cpu/instruction_set.h"

namespace Mki {
namespace {

// MKI_PIN holds kernel names, separated by commas or spaces.
std::vector<std::string> PinsFromEnvironment()
{
    const char *variable = std::getenv("MKI_PIN");
    std::string text = variable != nullptr ? variable : "";
    std::ranges::replace(text, ',', ' ');
    std::istringstream words(text);
    std::vector<std::string> pins;
    for (std::string pin; words >> pin;) {
        pins.push_back(pin);
    }
    return pins;
}

bool HasKernel(const OperationSpec &spec, std::string_view name)
{
    return std::ranges::any_of(spec.kernels,
                               [name](const KernelRow &row) { return EqualsIgnoringCase(row.name, name); });
}

// A pin goes to the operation that has that kernel. One that fits nowhere goes to all of them, ahead of the others,
// so that a misspelling fails every call instead of passing unnoticed.
std::vector<std::string> PinsOf(const OperationSpec &spec, std::span<const OperationSpec> all,
                                std::span<const std::string> pins)
{
    std::vector<std::string> own;
    for (const std::string &pin : pins) {
        if (std::ranges::none_of(all, [&pin](const OperationSpec &other) { return HasKernel(other, pin); })) {
            return {pin};
        }
        if (HasKernel(spec, pin)) {
            own.push_back(pin);
        }
    }
    return own;
}

struct Registry {
    std::deque<Operation> storage;
    std::vector<Operation *> operations;

    Registry()
    {
        AsdOps::ApplyInstructionSetVariable();
        const std::vector<OperationSpec> specs = AsdOps::BuiltInOperations();
        const std::vector<std::string> pins = PinsFromEnvironment();
        for (const OperationSpec &spec : specs) {
            operations.push_back(&storage.emplace_back(spec, PinsOf(spec, specs, pins)));
        }
        std::ranges::sort(operations, {}, &Operation::GetName);
    }
};

} // namespace

std::span<Operation *const> GetOperations()
{
    // Never destroyed, so that the destructors of the host's statics may still make calls.
    static const auto *const kRegistry = new Registry;
    return kRegistry->operations;
}

Operation *AutoGen::GetOpByName(std::string_view name)
{
    const std::span<Operation *const> operations = GetOperations();
    if (const auto exact = std::ranges::find(operations, name, &Operation::GetName); exact != operations.end()) {
        return *exact;
    }
    const auto found = std::ranges::find_if(operations, [name](const Operation *operation) {
        const std::string_view full = operation->GetName();
        return EqualsIgnoringCase(full, name) || EqualsIgnoringCase(full.substr(0, full.rfind("Operation")), name);
    });
    return found != operations.end() ? *found : nullptr;
}

Result<Operation *> FindOperation(std::string_view name)
{
    if (Operation *operation = AutoGen::GetOpByName(name)) {
        return operation;
    }
    std::vector<std::string_view> names(GetOperations().size());
    std::ranges::transform(GetOperations(), names.begin(), &Operation::GetName);
    return Fail(ErrorCode::NOT_FOUND, "no operation is called \"", name, "\"", DidYouMean(name, names));
}

} // namespace Mki
