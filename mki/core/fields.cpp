#include "mki/fields.h"

#include <cmath>

namespace Mki {
namespace {

// JSON has no spelling for these, so they travel as strings.
std::optional<double> NonFiniteNamed(std::string_view name)
{
    const bool isNegative = name.starts_with('-');
    name.remove_prefix(isNegative || name.starts_with('+') ? 1 : 0);
    if (EqualsIgnoringCase(name, "inf") || EqualsIgnoringCase(name, "infinity")) {
        return isNegative ? -HUGE_VAL : HUGE_VAL;
    }
    return EqualsIgnoringCase(name, "nan") ? std::optional(std::nan("")) : std::nullopt;
}

Result<FieldValue> CoerceInteger(const FieldInfo &field, FieldValue value)
{
    const auto *real = std::get_if<double>(&value);
    if (real != nullptr && *real == std::trunc(*real) && *real >= -0x1p63 && *real < 0x1p63) {
        value = static_cast<int64_t>(*real);
    }
    const auto *integer = std::get_if<int64_t>(&value);
    if (integer == nullptr) {
        return InvalidArgument(field.name, " is ", Spell(value), ", needs an integer");
    }
    if (*integer < field.min || *integer > field.max) {
        return InvalidArgument(field.name, " is ", Spell(value), ", outside ", field.min, "..", field.max);
    }
    return value;
}

Result<FieldValue> CoerceNumber(const FieldInfo &field, const FieldValue &value)
{
    const auto *real = std::get_if<double>(&value);
    if (real != nullptr && field.isFloat32 && !Scalar(*real).ToBits(TENSOR_DTYPE_FLOAT).Ok()) {
        return InvalidArgument(field.name, " is ", Spell(value), ", too large for float32");
    }
    if (real != nullptr || std::holds_alternative<int64_t>(value)) {
        return value;
    }
    if (const auto *flag = std::get_if<bool>(&value); flag != nullptr && field.kind == FieldKind::SCALAR) {
        return FieldValue(int64_t{*flag});
    }
    if (const auto *name = std::get_if<std::string>(&value)) {
        if (const std::optional<double> number = NonFiniteNamed(*name)) {
            return FieldValue(*number);
        }
    }
    return InvalidArgument(field.name, " is ", Spell(value), R"(, needs a number, "inf", "-inf" or "nan")");
}

Result<FieldValue> CoerceEnumerator(const FieldInfo &field, const FieldValue &value)
{
    const auto *name = std::get_if<std::string>(&value);
    if (name == nullptr) {
        return InvalidArgument(field.name, " is ", Spell(value), ", needs the name of an enumerator as a string");
    }
    const Enumerator *found = FindEnumerator(field.enumerators, *name);
    if (found == nullptr) {
        return InvalidArgument(field.name, " has no value ", Spell(value), SuggestEnumerator(field.enumerators, *name));
    }
    return FieldValue(found->value);
}

template <class T> Result<FieldValue> Expect(const FieldInfo &field, const FieldValue &value, std::string_view needs)
{
    if (!std::holds_alternative<T>(value)) {
        return InvalidArgument(field.name, " is ", Spell(value), ", needs ", needs);
    }
    return value;
}

} // namespace

std::string Spell(const FieldValue &value)
{
    return std::visit(
        []<class T>(const T &held) -> std::string {
            if constexpr (std::same_as<T, std::monostate>) {
                return "null";
            } else if constexpr (std::same_as<T, std::string>) {
                return '"' + held + '"';
            } else {
                return StrCat(held);
            }
        },
        value);
}

Result<FieldValue> FieldInfo::Coerce(const FieldValue &value) const
{
    if (isOptional && std::holds_alternative<std::monostate>(value)) {
        return value;
    }
    switch (kind) {
    case FieldKind::BOOL: return Expect<bool>(*this, value, "true or false");
    case FieldKind::INTEGER: return CoerceInteger(*this, value);
    case FieldKind::FLOAT:
    case FieldKind::SCALAR: return CoerceNumber(*this, value);
    case FieldKind::ENUM: return CoerceEnumerator(*this, value);
    case FieldKind::INTEGER_LIST: break;
    }
    return Expect<Dims>(*this, value, "a list of integers");
}

} // namespace Mki
