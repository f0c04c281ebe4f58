#include "op_desc/json/operation_json.h"

#include <algorithm>

#include "op_desc/param_json.h"

namespace Mki::Detail {
namespace {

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

} // namespace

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

std::vector<std::string> EnumeratorsOf(const FieldInfo &field)
{
    std::vector<std::string> names;
    for (const Enumerator &entry : field.enumerators) {
        if (!entry.isAlias) {
            names.emplace_back(entry.name);
        }
    }
    return names;
}

std::vector<std::string> DevicesOf(std::span<const KernelRow> rows)
{
    std::vector<std::string> names;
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

Json::Object ExplanationToJson(const Explanation &explanation, const Device &device)
{
    const auto candidate = [](const Candidate &each) {
        return Json::Object{{"kernel", each.row->name}, {"accepted", each.accepted}, {"reason", each.reason}};
    };
    const auto note = [](const std::string &text) { return text.empty() ? Json() : Json(text); };
    Json::Object members = {
        {"chosen", explanation.chosen != nullptr ? Json(explanation.chosen->name) : Json()},
        {"device", ToString(device)},
        {"decidedBy", ToString(explanation.decidedBy)},
        {"tuningNote", note(explanation.tuningNote)},
        {"tile", explanation.tile.empty() ? Json() : JsonArrayOf(explanation.tile)},
        {"tileNote", note(explanation.tileNote)},
        {"tiling", ToJson(explanation.tiling)},
        {"scratchBytes", explanation.scratchBytes},
        {"outTensors", JsonArrayOf(explanation.outTensors, [](const TensorDesc &desc) { return ToJson(desc); })},
    };
    AddCause(members, explanation.status);
    members.push_back({"candidates", JsonArrayOf(explanation.candidates, candidate)});
    return members;
}

void AddCause(Json::Object &members, const Status &cause)
{
    members.push_back({"errorKind", cause.Ok() ? Json() : Json(ToString(cause.Code()))});
    members.push_back({"message", cause.Message()});
}

} // namespace Mki::Detail
