#include <iostream>

#include "asdops/registry.h"
#include "op_desc/json/operation_json.h"
#include "tools/commands/commands.h"
#include "tools/output/printable.h"
#include "tools/output/report.h"
#include "tools/output/table.h"

namespace Mki::Tools {
namespace {

using Detail::DefaultOf, Detail::DevicesOf, Detail::EnumeratorsOf, Detail::KindName, Detail::OperationToJson;
using Names = std::vector<std::string>;

std::string Join(const Names &names)
{
    std::string list;
    for (const std::string &name : names) {
        AppendTo(list, name);
    }
    return list;
}

// As `weights, rng?`.
std::string ListInputs(const OperationSpec &spec)
{
    std::string list;
    for (const InputSpec &input : spec.inputs) {
        AppendTo(list, StrCat(input.name, input.isOptional ? "?" : ""));
    }
    return list + (spec.repeatsLastInput ? "..." : "");
}

void PrintOverview(std::span<Operation *const> operations)
{
    Table table({{"operation"}, {"inputs"}, {"parameters"}, {"kernels", true}, {"devices"}});
    size_t kernels = 0;
    for (const Operation *operation : operations) {
        const OperationSpec &spec = operation->GetSpec();
        std::string params;
        for (const FieldInfo &field : spec.param->fields()) {
            AppendTo(params, field.name);
        }
        table.AddRow({std::string(spec.name), ListInputs(spec), params, ToString(spec.kernels.size()),
                      Join(DevicesOf(spec.kernels))});
        kernels += spec.kernels.size();
    }
    std::cout << table.Render() << '\n'
              << CountOf(operations.size(), "operation") << ", " << CountOf(kernels, "kernel") << '\n';
}

void PrintOperation(const OperationSpec &spec)
{
    Table params({{"parameter"}, {"kind"}, {"default"}, {"values"}});
    for (const FieldInfo &field : spec.param->fields()) {
        params.AddRow(
            {std::string(field.name), KindName(field.kind), Spell(DefaultOf(spec, field)), Join(EnumeratorsOf(field))});
    }
    Table kernels({{"kernel"}, {"family"}, {"devices"}, {"promises"}});
    for (const KernelRow &row : spec.kernels) {
        kernels.AddRow(
            {row.name, std::string(row.family->name), Join(DevicesOf({&row, 1})), ToString(row.family->promises)});
    }
    std::cout << spec.name << '(' << ListInputs(spec) << ")\n\n"
              << params.Render() << '\n'
              << kernels.Render() << '\n'
              << CountOf(spec.kernels.size(), "kernel") << ", in order of preference\n";
}

} // namespace

Result<ExitStatus> OpsCommand(const OpsOptions &options)
{
    std::span<Operation *const> operations = GetOperations();
    Operation *named = nullptr;
    if (!options.name.empty()) {
        MKI_ASSIGN_OR_RETURN(named, FindOperation(options.name));
        operations = {&named, 1};
    }
    if (options.json) {
        PrintJson(JsonArrayOf(operations, OperationToJson));
    } else if (named != nullptr) {
        PrintOperation(named->GetSpec());
    } else {
        PrintOverview(operations);
    }
    return ExitStatus::SUCCESS;
}

} // namespace Mki::Tools
