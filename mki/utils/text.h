#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "mki/export.h"

namespace Mki {

inline std::string ToString(std::string_view text) { return std::string(text); }
inline std::string ToString(const char *text) { return text; }
/// The shortest text that reads back as the same value, in any locale.
MKI_API std::string ToString(double value);
/// As `[2, 3]`.
MKI_API std::string ToString(std::span<const int64_t> values);

template <std::integral T> std::string ToString(T value)
{
    if constexpr (std::same_as<T, bool>) {
        return value ? "true" : "false";
    } else {
        return std::to_string(value);
    }
}

/// Joins the `ToString` of each part.
template <class... Parts> std::string StrCat(const Parts &...parts)
{
    std::string text;
    ((text += ToString(parts)), ...);
    return text;
}

/// Replaces `{0}` to `{9}` in `pattern` by those values.
MKI_API std::string Substitute(std::string_view pattern, std::span<const int64_t> values);

/// As `a, b or c`.
MKI_API std::string ListAlternatives(std::span<const std::string_view> names);

/// Compares ASCII letters without regard to case.
MKI_API bool EqualsIgnoringCase(std::string_view a, std::string_view b);

/// `; did you mean "X"?` if `name` is a near miss of one candidate. Otherwise it lists the choices, or the nearest.
MKI_API std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates);

} // namespace Mki
