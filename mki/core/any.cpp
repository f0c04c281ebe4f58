#include "mki/any.h"

namespace Mki {

Any &Any::operator=(const Any &other)
{
    if (this != &other && *this != other) { // copying a long list would allocate
        Reset();
        Construct(other.type_, other.storage_);
    }
    return *this;
}

Status Any::Validate() const
{
    const std::string_view name = type_ != nullptr ? type_->findBadEnum(storage_) : "";
    if (name.empty()) {
        return {};
    }
    const FieldInfo &field = *std::ranges::find(type_->fields(), name, &FieldInfo::name);
    std::vector<std::string_view> choices;
    for (const Enumerator &enumerator : field.enumerators) {
        if (!enumerator.isAlias && !enumerator.name.ends_with("_UNDEFINED")) {
            choices.push_back(enumerator.name);
        }
    }
    return InvalidArgument(name, " is ", std::get<std::string>(field.get(storage_)), ", needs ",
                           ListAlternatives(choices));
}

std::vector<NamedValue> Any::Values() const
{
    std::vector<NamedValue> values;
    if (type_ != nullptr) {
        for (const FieldInfo &field : type_->fields()) {
            values.push_back({std::string(field.name), field.get(storage_)});
        }
    }
    return values;
}

Status Any::SetField(std::string_view name, const FieldValue &value)
{
    if (type_ == nullptr) {
        return InvalidArgument("cannot set \"", name, "\" in an empty parameter");
    }
    std::vector<std::string_view> names;
    for (const FieldInfo &field : type_->fields()) {
        if (EqualsIgnoringCase(field.name, name)) {
            MKI_ASSIGN_OR_RETURN(const FieldValue coerced, field.Coerce(value));
            field.set(storage_, coerced);
            return {};
        }
        names.push_back(field.name);
    }
    return Fail(ErrorCode::NOT_FOUND, type_->name, " has no parameter \"", name, "\"", DidYouMean(name, names));
}

void Any::Construct(const ParamType *type, const void *original)
{
    if (type != nullptr) {
        type->construct(storage_, original);
    }
    type_ = type;
}

void Any::Reset()
{
    if (type_ != nullptr) {
        type_->destroy(storage_);
        type_ = nullptr;
    }
}

} // namespace Mki
