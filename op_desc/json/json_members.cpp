// JsonCursor's readers of members that may be left out.
#include "op_desc/json_cursor.h"

namespace Mki {
namespace {

template <class T, class Read>
Result<T> ReadMember(const JsonCursor &object, std::string_view key, std::optional<T> fallback, const Read &read)
{
    if (object.Get().GetIf<Json::Object>() == nullptr) {
        return object.Needs("an object");
    }
    if (const std::optional<JsonCursor> member = object.FindValue(key)) {
        return read(*member);
    }
    return fallback ? Result<T>(std::move(*fallback)) : object.Refuse(key, " is missing");
}

} // namespace

std::optional<JsonCursor> JsonCursor::FindValue(std::string_view key) const
{
    const std::optional<JsonCursor> member = Find(key);
    return member && !member->Get().IsNull() ? member : std::nullopt;
}

Result<int64_t> JsonCursor::Integer(std::string_view key, int64_t min, int64_t max,
                                    std::optional<int64_t> fallback) const
{
    return ReadMember(*this, key, fallback, [=](const JsonCursor &member) { return member.ReadInteger(min, max); });
}

Result<double> JsonCursor::Number(std::string_view key, double min, double max, std::optional<double> fallback) const
{
    return ReadMember(*this, key, fallback, [=](const JsonCursor &member) -> Result<double> {
        MKI_ASSIGN_OR_RETURN(const Scalar scalar, member.ReadNumber());
        const double number = std::visit([](auto held) { return static_cast<double>(held); }, scalar.Value());
        if (number >= min && number <= max) {
            return number;
        }
        return member.Needs(StrCat("a number from ", min, " to ", max));
    });
}

Result<bool> JsonCursor::Flag(std::string_view key, std::optional<bool> fallback) const
{
    return ReadMember(*this, key, fallback, [](const JsonCursor &member) {
        const bool *flag = member.Get().GetIf<bool>();
        return flag != nullptr ? Result<bool>(*flag) : member.Needs("true or false");
    });
}

Result<std::string> JsonCursor::Text(std::string_view key, std::optional<std::string> fallback) const
{
    return ReadMember(*this, key, std::move(fallback), [](const JsonCursor &member) { return member.ReadText(); });
}

Result<Dims> JsonCursor::Integers(std::string_view key, std::optional<Dims> fallback) const
{
    return ReadMember(*this, key, std::move(fallback), [](const JsonCursor &member) -> Result<Dims> {
        if (member.Get().GetIf<Json::Array>() != nullptr) {
            return member.ReadIntegers();
        }
        MKI_ASSIGN_OR_RETURN(const int64_t single, member.ReadInteger());
        return Dims{single};
    });
}

} // namespace Mki
