#pragma once

// Field tables. `MKI_FIELDS` lists a struct's members once; parsing, printing, comparing and hashing follow from it.

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "mki/enums.h"
#include "mki/export.h"
#include "mki/scalar.h"
#include "mki/tensor.h"
#include "mki/utils/for_each.h"
#include "mki/utils/hash.h"

namespace Mki {

/// A field's value as the bindings see it. An enumerator is its name, and an unset optional is `monostate`.
using FieldValue = std::variant<std::monostate, bool, int64_t, double, std::string, Dims>;

/// As JSON would spell it.
MKI_API std::string Spell(const FieldValue &value);

struct NamedValue {
    std::string name;
    FieldValue value;
};

enum class FieldKind : uint8_t { BOOL, INTEGER, FLOAT, SCALAR, ENUM, INTEGER_LIST };
MKI_ENUM(FieldKind, BOOL, INTEGER, FLOAT, SCALAR, ENUM, INTEGER_LIST);

/// One member of a parameter struct, with its type erased.
struct MKI_API FieldInfo {
    std::string_view name = {};
    FieldKind kind = FieldKind::BOOL;
    bool isOptional = false;
    std::span<const Enumerator> enumerators = {}; ///< The choices of an ENUM field.
    int64_t min = 0;                              ///< The range of an INTEGER field starts here.
    int64_t max = 0;
    bool isFloat32 = false; ///< Whether a FLOAT field is a `float` rather than a `double`.
    FieldValue (*get)(const void *object) = nullptr;
    void (*set)(void *object, const FieldValue &value) = nullptr; ///< Takes only what `Coerce` returned.

    /// Reads `value` as people mean it (`4.0` for 4, `"mul"`, `"-inf"`), or says why this field cannot take it.
    Result<FieldValue> Coerce(const FieldValue &value) const;
};

template <class Struct, class T> struct Field {
    std::string_view name;
    T Struct::*member;
};

/// A struct whose members were listed by `MKI_FIELDS`.
template <class T>
concept HasFields = requires(const T *object) { MkiFields(object); };

template <HasFields T> inline constexpr auto kFieldsOf = MkiFields(static_cast<const T *>(nullptr));

namespace Detail {

template <class T> inline constexpr bool kIsOptional = false;
template <class T> inline constexpr bool kIsOptional<std::optional<T>> = true;

template <class T> FieldValue ToFieldValue(const T &value)
{
    if constexpr (kIsOptional<T>) {
        return value ? ToFieldValue(*value) : FieldValue();
    } else if constexpr (std::same_as<T, bool>) {
        return value;
    } else if constexpr (std::integral<T>) {
        return static_cast<int64_t>(value);
    } else if constexpr (std::floating_point<T>) {
        return static_cast<double>(value);
    } else if constexpr (NamedEnum<T>) {
        return ToString(value);
    } else if constexpr (std::same_as<T, Scalar>) {
        return std::visit([](auto number) { return FieldValue(number); }, value.Value());
    } else {
        return Dims(value.begin(), value.end());
    }
}

// Enumerators arrive as their numbers.
template <class T> T FromFieldValue(const FieldValue &value)
{
    if constexpr (kIsOptional<T>) {
        return std::holds_alternative<std::monostate>(value) ? T() : FromFieldValue<typename T::value_type>(value);
    } else if constexpr (std::same_as<T, bool> || std::same_as<T, Dims>) {
        return std::get<T>(value);
    } else {
        return std::holds_alternative<int64_t>(value) ? static_cast<T>(std::get<int64_t>(value))
                                                      : static_cast<T>(std::get<double>(value));
    }
}

template <class T> FieldInfo DescribeType()
{
    if constexpr (kIsOptional<T>) {
        FieldInfo info = DescribeType<typename T::value_type>();
        info.isOptional = true;
        return info;
    } else if constexpr (std::same_as<T, bool>) {
        return {.kind = FieldKind::BOOL};
    } else if constexpr (std::integral<T>) {
        static_assert(std::in_range<int64_t>(std::numeric_limits<T>::max()), "use int64_t");
        return {.kind = FieldKind::INTEGER, .min = std::numeric_limits<T>::min(), .max = std::numeric_limits<T>::max()};
    } else if constexpr (std::floating_point<T>) {
        return {.kind = FieldKind::FLOAT, .isFloat32 = std::same_as<T, float>};
    } else if constexpr (NamedEnum<T>) {
        return {.kind = FieldKind::ENUM, .enumerators = MkiEnumerators(T())};
    } else if constexpr (std::same_as<T, Scalar>) {
        return {.kind = FieldKind::SCALAR};
    } else {
        static_assert(std::same_as<T, Dims>, "a parameter is a number, a Scalar, an MKI_ENUM, Dims or an optional");
        return {.kind = FieldKind::INTEGER_LIST};
    }
}

template <class Struct, size_t I> FieldInfo DescribeField()
{
    static constexpr auto kField = std::get<I>(kFieldsOf<Struct>);
    using T = std::remove_cvref_t<decltype(Struct().*kField.member)>;
    FieldInfo info = DescribeType<T>();
    info.name = kField.name;
    info.get = [](const void *object) { return ToFieldValue(static_cast<const Struct *>(object)->*kField.member); };
    info.set = [](void *object, const FieldValue &value) {
        static_cast<Struct *>(object)->*kField.member = FromFieldValue<T>(value);
    };
    return info;
}

template <class T> bool IsBadEnum([[maybe_unused]] const T &value)
{
    if constexpr (kIsOptional<T>) {
        return value && IsBadEnum(*value);
    } else if constexpr (NamedEnum<T>) {
        return EnumeratorName(MkiEnumerators(value), static_cast<int64_t>(value)).empty();
    } else {
        return false;
    }
}

template <HasFields T> std::string_view FindBadEnum(const T &object)
{
    std::string_view name;
    std::apply(
        [&](auto... field) { ((name = name.empty() && IsBadEnum(object.*field.member) ? field.name : name), ...); },
        kFieldsOf<T>);
    return name;
}

} // namespace Detail

template <HasFields T> std::span<const FieldInfo> FieldTable()
{
    static const auto kTable = []<size_t... I>(std::index_sequence<I...>) {
        return std::array<FieldInfo, sizeof...(I)>{Detail::DescribeField<T, I>()...};
    }(std::make_index_sequence<std::tuple_size_v<decltype(kFieldsOf<T>)>>());
    return kTable;
}

/// Compares floats by their bits, so that NaN equals itself and 0 differs from -0.
template <class T> bool SameBits(const T &a, const T &b)
{
    if constexpr (HasFields<T>) {
        return std::apply([&](auto... field) { return (SameBits(a.*field.member, b.*field.member) && ...); },
                          kFieldsOf<T>);
    } else if constexpr (Detail::kIsOptional<T>) {
        return a && b ? SameBits(*a, *b) : !a && !b;
    } else if constexpr (std::same_as<T, Scalar>) {
        const auto bits = [](auto number) { return std::bit_cast<uint64_t>(number); };
        return a.Value().index() == b.Value().index() && std::visit(bits, a.Value()) == std::visit(bits, b.Value());
    } else if constexpr (std::floating_point<T>) {
        return std::bit_cast<uint64_t>(double{a}) == std::bit_cast<uint64_t>(double{b});
    } else {
        return a == b;
    }
}

/// Agrees with `SameBits`.
template <class T> uint64_t HashBits(uint64_t hash, const T &value)
{
    if constexpr (HasFields<T>) {
        std::apply([&](auto... field) { ((hash = HashBits(hash, value.*field.member)), ...); }, kFieldsOf<T>);
        return hash;
    } else if constexpr (Detail::kIsOptional<T>) {
        return value ? HashBits(hash + 1, *value) : hash;
    } else if constexpr (std::same_as<T, Scalar>) {
        return std::visit([hash](auto number) { return HashBits(hash, number); }, value.Value());
    } else if constexpr (std::floating_point<T>) {
        return HashWord(hash, std::bit_cast<uint64_t>(double{value}));
    } else if constexpr (std::ranges::range<T>) {
        for (const auto &element : value) {
            hash = HashBits(hash, element);
        }
        return hash + 1;
    } else {
        return HashWord(hash, static_cast<uint64_t>(value));
    }
}

/// Appends the leaves of `value` under names such as `layout.strides[1]`. Empty lists are left out, and so are
/// nested structs that keep their defaults, such as the part of a tiling that is for another device.
template <class T> void ListValues(const T &value, const std::string &name, std::vector<NamedValue> &values)
{
    if constexpr (HasFields<T>) {
        if (!name.empty() && SameBits(value, T())) {
            return;
        }
        const std::string prefix = name.empty() ? name : name + ".";
        std::apply([&](auto... field) { (ListValues(value.*field.member, StrCat(prefix, field.name), values), ...); },
                   kFieldsOf<T>);
    } else if constexpr (!std::ranges::range<T>) {
        values.push_back({name, Detail::ToFieldValue(value)});
    } else if constexpr (!std::integral<std::ranges::range_value_t<T>>) {
        for (size_t i = 0; i < std::ranges::size(value); ++i) {
            ListValues(value[i], StrCat(name, "[", i, "]"), values);
        }
    } else if (!std::ranges::empty(value)) {
        values.push_back({name, Detail::ToFieldValue(value)});
    }
}

} // namespace Mki

/// Lists every member of the aggregate `Type`, in its namespace. The binding makes an unlisted one a compile error.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MKI_FIELDS(Type, ...)                                                                                          \
    constexpr std::string_view MkiStructName(const Type *) { return #Type; }                                           \
    constexpr auto MkiFields(const Type *)                                                                             \
    {                                                                                                                  \
        __VA_OPT__((void)[](const Type &object) { [[maybe_unused]] const auto &[__VA_ARGS__] = object; };)             \
        return std::tuple{MKI_FOR_EACH(MKI_FIELD_ENTRY, Type, __VA_ARGS__)};                                           \
    }                                                                                                                  \
    static_assert(::Mki::HasFields<Type>)
#define MKI_FIELD_ENTRY(Type, member) ::Mki::Field<Type, decltype(Type::member)>{#member, &Type::member},
// NOLINTEND(bugprone-macro-parentheses)
