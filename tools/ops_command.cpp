#include <algorithm>
#include <iostream>

#include "asdops/registry.h"
#include "op_desc/param_json.h"
#include "tools/commands.h"
#include "tools/printable.h"
#include "tools/report.h"
#include "tools/table.h"

namespace Mki::Tools {
namespace {

using Names = std::vector<std::string>;

std::string Join(const Names &names)
{
    std::string list;
    for (const std::string &name : names) {
        AppendTo(list, name);
    }
    return list;
}

const char *KindName(FieldKind kind)
{
    switch (kind) {
    case FieldKind::BOOL: return "bool";
    case FieldKind::INTEGER: return "integer";
    case FieldKind::FLOAT: return "float";
    case FieldKind::SCALAR: return "scalar";
    case FieldKind::ENUM: return "enum";
    case FieldKind::INTEGER_LIST: break;
    }
    return "integerList";
}

Names EnumeratorsOf(const FieldInfo &field)
{
    Names names;
    for (const Enumerator &entry : field.enumerators) {
        if (!entry.isAlias) {
            names.emplace_back(entry.name);
        }
    }
    return names;
}

Names DevicesOf(std::span<const KernelRow> rows)
{
    Names names;
    for (const DeviceKind device : {DeviceKind::CPU, DeviceKind::CUDA}) {
        if (std::ranges::any_of(rows, [device](const KernelRow &row) { return row.On(device) != nullptr; })) {
            names.push_back(ToString(device));
        }
    }
    return names;
}

FieldValue DefaultOf(const OperationSpec &spec, const FieldInfo &field)
{
    const std::vector<NamedValue> defaults = Any(*spec.param).Values();
    return std::ranges::find(defaults, field.name, &NamedValue::name)->value;
}

Json ParamToJson(const OperationSpec &spec, const FieldInfo &field)
{
    Json::Object members = {{"name", field.name},
                            {"kind", KindName(field.kind)},
                            {"default", ToJson(DefaultOf(spec, field))},
                            {"optional", field.isOptional}};
    if (field.kind == FieldKind::ENUM) {
        members.push_back({"enumerators", JsonArrayOf(EnumeratorsOf(field))});
    }
    return members;
}

Json OperationToJson(const Operation *operation)
{
    const OperationSpec &spec = operation->GetSpec();
    const auto input = [](const InputSpec &each) {
        return Json::Object{{"name", each.name}, {"optional", each.isOptional}};
    };
    const auto param = [&spec](const FieldInfo &field) { return ParamToJson(spec, field); };
    const auto kernel = [](const KernelRow &row) {
        return Json::Object{{"name", row.name},
                            {"devices", JsonArrayOf(DevicesOf({&row, 1}))},
                            {"family", row.family->name},
                            {"promises", ToJson(row.family->promises)}};
    };
    return Json::Object{{"name", spec.name},
                        {"devices", JsonArrayOf(DevicesOf(spec.kernels))},
                        {"inputs", JsonArrayOf(spec.inputs, input)},
                        {"repeatsLastInput", spec.repeatsLastInput},
                        {"params", JsonArrayOf(spec.param->fields(), param)},
                        {"kernels", JsonArrayOf(spec.kernels, kernel)}};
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
