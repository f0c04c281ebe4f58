#include "examples/llm/json_fields.h"

#include <algorithm>
#include <cmath>

#include "op_desc/files.h"

namespace Llm {

using namespace Mki;

namespace {

// Python writes 4.0 for a size that was once divided.
std::optional<int64_t> AsInteger(const Json &json)
{
    if (const auto *integer = json.GetIf<int64_t>()) {
        return *integer;
    }
    const auto *real = json.GetIf<double>();
    const bool isExact = real != nullptr && *real == std::trunc(*real) && std::fabs(*real) < 0x1p53;
    return isExact ? std::optional(static_cast<int64_t>(*real)) : std::nullopt;
}

} // namespace

Result<JsonDocument> ReadJsonFile(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxJsonBytes));
    return JsonDocument::Parse(text, path.string());
}

JsonFields::JsonFields(const Json &object, Status &status) : object_(object), status_(status)
{
    if (object.GetIf<Json::Object>() == nullptr) {
        Refuse(InvalidArgument("it needs to be a JSON object"));
    }
}

void JsonFields::Refuse(const Status &error)
{
    if (status_.Ok()) {
        status_ = error;
    }
}

void JsonFields::Needs(std::string_view key, std::string_view what)
{
    constexpr size_t kLongestQuote = 40;
    const std::string value = ToString(*object_.Find(key));
    Refuse(InvalidArgument(key, value.size() <= kLongestQuote ? " is " + value + "," : "", " needs ", what));
}

template <class T> T JsonFields::Fallback(std::string_view key, const std::optional<T> &fallback, const T &placeholder)
{
    if (!fallback) {
        Refuse(InvalidArgument(key, " is missing"));
    }
    return fallback.value_or(placeholder);
}

const Json *JsonFields::Find(std::string_view key)
{
    asked_.push_back(key);
    const Json *member = object_.Find(key);
    return member != nullptr && !member->IsNull() ? member : nullptr;
}

int64_t JsonFields::Integer(std::string_view key, int64_t min, int64_t max, std::optional<int64_t> fallback)
{
    const Json *member = Find(key);
    if (member == nullptr) {
        return Fallback(key, fallback, min);
    }
    if (const std::optional<int64_t> integer = AsInteger(*member); integer && *integer >= min && *integer <= max) {
        return *integer;
    }
    Needs(key, StrCat("an integer from ", min, " to ", max));
    return min;
}

double JsonFields::Number(std::string_view key, double min, double max, std::optional<double> fallback)
{
    const Json *member = Find(key);
    if (member == nullptr) {
        return Fallback(key, fallback, min);
    }
    const auto *integer = member->GetIf<int64_t>();
    const double whole = integer != nullptr ? static_cast<double>(*integer) : 0;
    const double *number = integer != nullptr ? &whole : member->GetIf<double>();
    if (number != nullptr && *number >= min && *number <= max) {
        return *number;
    }
    Needs(key, StrCat("a number from ", min, " to ", max));
    return min;
}

bool JsonFields::Flag(std::string_view key, bool fallback)
{
    const Json *member = Find(key);
    const bool *flag = member != nullptr ? member->GetIf<bool>() : &fallback;
    if (flag == nullptr) {
        Needs(key, "true or false");
    }
    return flag != nullptr && *flag;
}

std::string JsonFields::Text(std::string_view key, const std::optional<std::string> &fallback)
{
    const Json *member = Find(key);
    if (member == nullptr) {
        return Fallback(key, fallback, {});
    }
    if (const auto *text = member->GetIf<std::string>()) {
        return *text;
    }
    Needs(key, "a string");
    return {};
}

std::vector<int64_t> JsonFields::Integers(std::string_view key, const std::optional<std::vector<int64_t>> &fallback)
{
    const Json *member = Find(key);
    if (member == nullptr) {
        return Fallback(key, fallback, {});
    }
    const auto *list = member->GetIf<Json::Array>();
    std::vector<int64_t> integers;
    for (const Json &element : list != nullptr ? std::span(*list) : std::span(member, 1)) {
        const std::optional<int64_t> integer = AsInteger(element);
        if (!integer) {
            Needs(key, "a list of integers");
            return {};
        }
        integers.push_back(*integer);
    }
    return integers;
}

void JsonFields::RefuseOthers()
{
    if (const auto *members = object_.GetIf<Json::Object>()) {
        for (const JsonMember &member : *members) {
            if (status_.Ok() && std::ranges::count(asked_, member.key) == 0) {
                Refuse(InvalidArgument("unknown key \"", member.key, "\"", DidYouMean(member.key, asked_)));
            }
        }
    }
}

} // namespace Llm
