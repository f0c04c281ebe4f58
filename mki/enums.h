#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "mki/export.h"
#include "mki/utils/for_each.h"

namespace Mki {

struct Enumerator {
    std::string_view name;
    int64_t value = 0;
    bool isAlias = false; ///< Read, but never written or suggested.
};

/// An enum whose names were declared by `MKI_ENUM`.
template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { MkiEnumerators(value); };

/// Finds `name` in any letter case, with or without its prefix: `mul` is `ELEWISE_MUL`. Null if there is none.
MKI_API const Enumerator *FindEnumerator(std::span<const Enumerator> enumerators, std::string_view name);
/// `; did you mean "X"?` for a name that `FindEnumerator` did not find.
MKI_API std::string SuggestEnumerator(std::span<const Enumerator> enumerators, std::string_view name);
/// Empty if `value` is no enumerator.
MKI_API std::string_view EnumeratorName(std::span<const Enumerator> enumerators, int64_t value);

/// The enumerator's name, or its number if it has none.
template <NamedEnum E> std::string ToString(E value)
{
    const auto number = static_cast<int64_t>(value);
    const std::string_view name = EnumeratorName(MkiEnumerators(value), number);
    return name.empty() ? std::to_string(number) : std::string(name);
}

} // namespace Mki

/// Names the enumerators of `Type`, in its namespace. The switch makes an unlisted one a compiler warning.
#define MKI_ENUM(Type, ...)                                                                                            \
    inline std::span<const ::Mki::Enumerator> MkiEnumerators(Type value)                                               \
    {                                                                                                                  \
        static constexpr ::Mki::Enumerator kEnumerators[] = {MKI_FOR_EACH(MKI_ENUM_ENTRY, Type, __VA_ARGS__)};         \
        switch (value) {                                                                                               \
            MKI_FOR_EACH(MKI_ENUM_CASE, Type, __VA_ARGS__) break;                                                      \
        }                                                                                                              \
        return kEnumerators;                                                                                           \
    }                                                                                                                  \
    static_assert(::Mki::NamedEnum<Type>)
#define MKI_ENUM_ENTRY(Type, name) {#name, static_cast<int64_t>(Type::name)},
#define MKI_ENUM_CASE(Type, name) case Type::name:
