#include "asdops/registry.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "asdops/internal/operation_list.h"
#include "asdops/internal/registry_update.h"
#include "kernels/common/cpu/instruction_set.h"
#include "mki/internal/fork_guard.h"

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

// Readers take no lock, so nothing that they may hold is ever changed or freed: an update publishes new operations and
// a new list. A Context keys its plans by the operation's address, so it never finds those of a replaced operation.
class Registry {
public:
    Registry()
    {
        AsdOps::ApplyInstructionSetVariable();
        Publish(AsdOps::BuiltInOperations());
    }

    std::span<Operation *const> Operations() const { return *current_.load(std::memory_order_acquire); }

    void Publish(std::vector<OperationSpec> specs)
    {
        std::vector<Operation *> list;
        const auto isReplaced = [&specs](const Operation *operation) {
            return std::ranges::find(specs, operation->GetName(), &OperationSpec::name) != specs.end();
        };
        std::ranges::remove_copy_if(Operations(), std::back_inserter(list), isReplaced);
        // A new kernel may be the one that a pin names, which changes the pins of every operation.
        if (!pins_.empty()) {
            std::ranges::transform(std::exchange(list, {}), std::back_inserter(specs), &Operation::GetSpec);
        }
        for (const OperationSpec &spec : specs) {
            (void)spec.param->fields(); // builds that static while no `fork` can interrupt it
            list.push_back(&storage_.emplace_back(spec, PinsOf(spec, specs, pins_)));
        }
        std::ranges::sort(list, {}, &Operation::GetName);
        current_.store(&lists_.emplace_back(std::move(list)), std::memory_order_release);
    }

private:
    std::vector<std::string> pins_ = PinsFromEnvironment();
    std::deque<Operation> storage_;
    std::deque<std::vector<Operation *>> lists_;
    std::atomic<const std::vector<Operation *> *> current_ = &lists_.emplace_back();
};

Registry &TheRegistry()
{
    return Detail::AtFirstUse([] { return Registry(); });
}

// As `ActivationOperation with activationType "ACTIVATION_GELU"`, for `Gelu`; empty if no function has that name.
std::string OperationsWithFunction(std::string_view name)
{
    const auto letters = [](std::string_view text) {
        std::string kept(text);
        std::erase(kept, '_');
        return kept;
    };
    const std::string wanted = letters(name.substr(0, name.rfind("Operation")));
    std::string owners;
    for (const Operation *operation : GetOperations()) {
        for (const FieldInfo &field : operation->GetSpec().param->fields()) {
            const bool choosesFunction =
                field.name == operation->GetSpec().variantField || field.name.ends_with("Type");
            for (const Enumerator &entry : choosesFunction ? field.enumerators : std::span<const Enumerator>()) {
                if (EqualsIgnoringCase(letters(entry.name), wanted) ||
                    FindEnumerator(field.enumerators, name) == &entry) {
                    owners += StrCat(owners.empty() ? "" : " or ", operation->GetName(), " with ", field.name, " \"",
                                     entry.name, "\"");
                }
            }
        }
    }
    return owners;
}

} // namespace

std::span<Operation *const> GetOperations() { return TheRegistry().Operations(); }

void PublishOperations(std::vector<OperationSpec> specs) { TheRegistry().Publish(std::move(specs)); }

bool IsNameOfOperation(std::string_view name, std::string_view fullName)
{
    return EqualsIgnoringCase(fullName, name) ||
           EqualsIgnoringCase(fullName.substr(0, fullName.rfind("Operation")), name);
}

Operation *AutoGen::GetOpByName(std::string_view name)
{
    const std::span<Operation *const> operations = GetOperations();
    if (const auto exact = std::ranges::find(operations, name, &Operation::GetName); exact != operations.end()) {
        return *exact;
    }
    const auto found = std::ranges::find_if(
        operations, [name](const Operation *operation) { return IsNameOfOperation(name, operation->GetName()); });
    return found != operations.end() ? *found : nullptr;
}

Result<Operation *> FindOperation(std::string_view name)
{
    if (Operation *operation = AutoGen::GetOpByName(name)) {
        return operation;
    }
    std::vector<std::string_view> names(GetOperations().size());
    std::ranges::transform(GetOperations(), names.begin(), &Operation::GetName);
    const std::string owners = OperationsWithFunction(name);
    return Fail(ErrorCode::NOT_FOUND, "no operation is called \"", name, "\"",
                owners.empty() ? DidYouMean(name, names) : "; use " + owners);
}

} // namespace Mki
