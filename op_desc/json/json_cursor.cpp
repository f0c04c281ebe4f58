#include "op_desc/json_cursor.h"

#include <algorithm>

namespace Mki {
namespace {

// Paths are needed for errors alone, so they are found afterwards: the last child that starts no later holds the value.
std::string PathTo(const Json &target, const Json &root)
{
    std::string path;
    for (const Json *json = &root; json != &target;) {
        if (const auto *elements = json->GetIf<Json::Array>()) {
            json = &*std::prev(std::ranges::upper_bound(*elements, target.offset, {}, &Json::offset));
            path += StrCat("[", json - elements->data(), "]");
        } else {
            const auto &members = std::get<Json::Object>(json->value);
            const JsonMember &member =
                *std::prev(std::ranges::upper_bound(members, target.offset, {}, &JsonMember::offset));
            path += StrCat(path.empty() ? "" : ".", member.key);
            json = &member.value;
        }
    }
    return path;
}

std::string Quote(const Json &json)
{
    constexpr size_t kLongestQuote = 80;
    if (json.GetIf<Json::Object>() != nullptr) {
        return "an object";
    }
    if (const auto *elements = json.GetIf<Json::Array>()) {
        return StrCat("a list of ", elements->size());
    }
    const std::string text = ToString(json);
    return text.size() <= kLongestQuote ? text : "a long string";
}

} // namespace

Status JsonCursor::LocateAt(size_t offset, const Status &status) const
{
    if (status.Ok()) {
        return status;
    }
    const std::string path = PathTo(*json_, document_->Root());
    return (path.empty() ? status : status.At(path)).At(document_->Place(offset));
}

Status JsonCursor::Needs(std::string_view what) const { return Refuse("it is ", Quote(*json_), ", needs ", what); }

Status JsonCursor::CheckKeys(std::span<const std::string_view> known) const
{
    const auto *members = json_->GetIf<Json::Object>();
    if (members == nullptr) {
        return Needs("an object");
    }
    std::vector<bool> seen(known.size());
    for (const JsonMember &member : *members) {
        const auto found =
            std::ranges::find_if(known, [&](std::string_view key) { return EqualsIgnoringCase(key, member.key); });
        if (found == known.end()) {
            return LocateAt(member.offset,
                            InvalidArgument("unknown key ", Quote(member.key), DidYouMean(member.key, known)));
        }
        if (seen[found - known.begin()]) {
            return LocateAt(member.offset, InvalidArgument("the key \"", *found, "\" is repeated"));
        }
        seen[found - known.begin()] = true;
    }
    return {};
}

Status JsonCursor::CheckFormatVersion(int64_t newest) const
{
    const std::optional<JsonCursor> member = Find("formatVersion");
    if (!member) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const int64_t version, member->ReadInteger(1));
    if (version > newest) {
        return member->Locate(
            Fail(ErrorCode::UNSUPPORTED, "version ", version, " is newer than this library, which reads ", newest));
    }
    return {};
}

std::optional<JsonCursor> JsonCursor::Find(std::string_view key) const
{
    if (const auto *members = json_->GetIf<Json::Object>()) {
        for (const JsonMember &member : *members) {
            if (EqualsIgnoringCase(member.key, key)) {
                return JsonCursor(*this, member.value);
            }
        }
    }
    return std::nullopt;
}

Result<JsonCursor> JsonCursor::Require(std::string_view key) const
{
    if (const std::optional<JsonCursor> member = Find(key)) {
        return *member;
    }
    return Refuse("\"", key, "\" is missing");
}

Status JsonCursor::ForEach(FunctionRef<Status(const JsonCursor &)> visit) const
{
    const auto *elements = json_->GetIf<Json::Array>();
    if (elements == nullptr) {
        return Needs("a list");
    }
    for (const Json &element : *elements) {
        MKI_RETURN_IF_ERROR(visit({*this, element}));
    }
    return {};
}

Result<std::pair<JsonCursor, JsonCursor>> JsonCursor::ReadPair(std::string_view what) const
{
    const auto *elements = json_->GetIf<Json::Array>();
    if (elements == nullptr || elements->size() != 2) {
        return Needs(what);
    }
    return std::pair(JsonCursor(*this, elements->front()), JsonCursor(*this, elements->back()));
}

Result<std::string> JsonCursor::ReadText() const
{
    const auto *text = json_->GetIf<std::string>();
    if (text == nullptr) {
        return Needs("a string");
    }
    return *text;
}

Result<FieldValue> JsonCursor::ReadFieldValue() const
{
    return std::visit(
        [this]<class T>(const T &held) -> Result<FieldValue> {
            if constexpr (std::same_as<T, Json::Object>) {
                return Needs("a number, a name or a list of integers");
            } else if constexpr (std::same_as<T, Json::Array>) {
                MKI_ASSIGN_OR_RETURN(const Dims integers, ReadIntegers());
                return FieldValue(integers);
            } else {
                return FieldValue(held);
            }
        },
        json_->value);
}

// Values are read as parameters are, so both take the same spellings.
Result<FieldValue> JsonCursor::Coerce(FieldInfo field, std::string_view needs) const
{
    if (json_->GetIf<Json::Array>() != nullptr || json_->GetIf<Json::Object>() != nullptr) {
        return Needs(needs);
    }
    field.name = "it";
    const Result<FieldValue> value = field.Coerce(*ReadFieldValue());
    return value.Ok() ? value : Locate(value.GetStatus());
}

Result<int64_t> JsonCursor::ReadInteger(int64_t min, int64_t max) const
{
    MKI_ASSIGN_OR_RETURN(const FieldValue value,
                         Coerce({.kind = FieldKind::INTEGER, .min = min, .max = max}, "an integer"));
    return std::get<int64_t>(value);
}

Result<Dims> JsonCursor::ReadIntegers() const
{
    Dims integers;
    MKI_RETURN_IF_ERROR(ForEach([&](const JsonCursor &element) {
        MKI_ASSIGN_OR_RETURN(const int64_t integer, element.ReadInteger());
        integers.push_back(integer);
        return Status();
    }));
    return integers;
}

Result<Scalar> JsonCursor::ReadNumber() const
{
    MKI_ASSIGN_OR_RETURN(const FieldValue value, Coerce({.kind = FieldKind::FLOAT}, "a number"));
    return Detail::FromFieldValue<Scalar>(value);
}

Result<int64_t> JsonCursor::ReadEnumerator(std::span<const Enumerator> enumerators) const
{
    MKI_ASSIGN_OR_RETURN(const std::string name, ReadText());
    const Enumerator *found = FindEnumerator(enumerators, name);
    if (found == nullptr) {
        return Refuse("unknown name ", Quote(name), SuggestEnumerator(enumerators, name));
    }
    return found->value;
}

Result<Promises> JsonCursor::ReadPromises() const
{
    Promises promises;
    MKI_RETURN_IF_ERROR(ForEach([&](const JsonCursor &name) {
        MKI_ASSIGN_OR_RETURN(const int64_t promise, name.ReadEnumerator(MkiEnumerators(Promise())));
        promises = {promises, static_cast<Promise>(promise)};
        return Status();
    }));
    return promises;
}

Status JsonCursor::ReadParam(Any &param) const
{
    std::vector<std::string_view> names;
    for (const FieldInfo &field : param.Type()->fields()) {
        names.push_back(field.name);
    }
    MKI_RETURN_IF_ERROR(CheckKeys(names));
    for (const JsonMember &member : std::get<Json::Object>(json_->value)) {
        const JsonCursor field(*this, member.value);
        MKI_ASSIGN_OR_RETURN(const FieldValue value, field.ReadFieldValue());
        MKI_RETURN_IF_ERROR(LocateAt(member.value.offset, param.SetField(member.key, value)));
    }
    return {};
}

} // namespace Mki
