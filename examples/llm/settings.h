#pragma once

// Reading the settings of config.json, of which the engine supports some values only.

#include <algorithm>
#include <array>

#include "op_desc/json_cursor.h"

namespace Llm {

template <class... Parts> Mki::Status Unsupported(const Mki::JsonCursor &object, const Parts &...parts)
{
    return object.Locate(Mki::Fail(Mki::ErrorCode::UNSUPPORTED, parts...));
}

/// As Python reads it.
inline bool IsSet(const Mki::JsonCursor &object, std::string_view key)
{
    constexpr auto kUnset = std::to_array<std::string_view>({"{}", "[]", "false", "0"});
    const std::optional<Mki::JsonCursor> member = object.FindValue(key);
    return member && std::ranges::count(kUnset, ToString(member->Get())) == 0;
}

inline Mki::Status RefuseIfSet(const Mki::JsonCursor &object, std::string_view key)
{
    return IsSet(object, key) ? Unsupported(object, key, " is set, which is not supported") : Mki::Status();
}

inline Mki::Status RequireFlag(const Mki::JsonCursor &object, std::string_view key, bool supported)
{
    MKI_ASSIGN_OR_RETURN(const bool flag, object.Flag(key, supported));
    return flag == supported ? Mki::Status() : Unsupported(object, key, " is ", flag, ", which is not supported");
}

/// The first of `supported` is the default.
inline Mki::Result<std::string> ReadChoice(const Mki::JsonCursor &object, std::string_view key,
                                           std::initializer_list<std::string> supported)
{
    MKI_ASSIGN_OR_RETURN(std::string text, object.Text(key, *supported.begin()));
    if (std::ranges::count(supported, text) == 0) {
        return Unsupported(object, key, " is \"", text, "\", needs one of ", ToString(Mki::JsonArrayOf(supported)));
    }
    return text;
}

} // namespace Llm
