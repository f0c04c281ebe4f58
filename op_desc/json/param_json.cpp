#include "op_desc/param_json.h"

#include "op_desc/json_cursor.h"

#include "kernels/shared/quant/packed_weight.h"

namespace Mki {

Result<Any> ParseParam(const ParamType &type, std::string_view text)
{
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(text, std::string(type.name)));
    Any param(type);
    MKI_RETURN_IF_ERROR(JsonCursor(document).ReadParam(param));
    return param;
}

Json ToJson(const Any &param) { return ToJson(param.Values()); }

Json ToJson(const FieldValue &value)
{
    return std::visit(
        []<class T>(const T &held) -> Json {
            if constexpr (std::same_as<T, std::monostate>) {
                return {};
            } else if constexpr (std::same_as<T, Dims>) {
                return JsonArrayOf(held);
            } else {
                return held;
            }
        },
        value);
}

Json ToJson(std::span<const NamedValue> values)
{
    Json::Object members;
    for (const NamedValue &named : values) {
        members.push_back({named.name, ToJson(named.value)});
    }
    return members;
}

Json ToJson(const TensorDesc &desc)
{
    Json::Object members = {{"dtype", ToString(desc.dtype)}, {"dims", JsonArrayOf(desc.dims)}};
    if (!desc.strides.empty()) {
        members.push_back({"strides", JsonArrayOf(desc.strides)});
    }
    if (InfoOf(desc.format).IsImported()) {
        members.push_back({"format", InfoOf(desc.format).name});
    } else if (desc.IsPacked()) {
        members.push_back({"pack", ToString(AsdOps::Quant::PackingOf(desc).format)});
    }
    if (desc.IsQuantised()) {
        members.push_back({"groupSize", desc.groupSize});
    }
    return members;
}

Json ToJson(Promises promises)
{
    Json::Array names;
    for (const Enumerator &entry : MkiEnumerators(Promise())) {
        if (promises.Include(static_cast<Promise>(entry.value))) {
            names.emplace_back(entry.name);
        }
    }
    return names;
}

} // namespace Mki
