#pragma once

// JSON values that remember where they stood, so that errors can point at them. Only json.cpp compiles the parser.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "mki/export.h"
#include "mki/status.h"

namespace Mki {

inline constexpr size_t kMaxJsonBytes = size_t{16} << 20;
inline constexpr size_t kMaxJsonDepth = 32;

template <class T>
concept JsonLeaf = std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>;

struct JsonMember;

struct MKI_API Json {
    using Array = std::vector<Json>;
    using Object = std::vector<JsonMember>; ///< In the order written.

    std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object> value;
    size_t offset = 0; ///< Of its first byte in the document.

    // Defined later, where `JsonMember` is complete.
    Json();
    template <JsonLeaf T> Json(const T &leaf);
    Json(Array elements);
    Json(Object members);

    /// Null if it holds another type.
    template <class T> const T *GetIf() const { return std::get_if<T>(&value); }
    bool IsNull() const { return value.index() == 0; }
    /// The member with exactly that key, or null.
    const Json *Find(std::string_view key) const;
};

struct JsonMember {
    std::string key;
    Json value;
    size_t offset = 0; ///< Of the key.
};

template <JsonLeaf T> Json::Json(const T &leaf)
{
    if constexpr (std::same_as<T, bool> || std::floating_point<T>) {
        value = leaf;
    } else if constexpr (std::integral<T>) {
        value = static_cast<int64_t>(leaf);
    } else {
        value = std::string(leaf);
    }
}

/// An array of `convert(element)` for each element.
template <class Range, class Convert> Json JsonArrayOf(const Range &range, const Convert &convert)
{
    Json::Array elements;
    for (const auto &element : range) {
        elements.emplace_back(convert(element));
    }
    return elements;
}

template <class Range> Json JsonArrayOf(const Range &range)
{
    return JsonArrayOf(range, [](const auto &element) { return element; });
}

/// Strict JSON in UTF-8, with whatever fits kept on one line. Non-finite numbers become "nan", "inf" and "-inf".
MKI_API std::string ToString(const Json &json);

class MKI_API JsonDocument {
public:
    /// Reads strict JSON in UTF-8. A repeated key is an error. `name` stands for the text in messages.
    static Result<JsonDocument> Parse(std::string_view text, std::string name);
    /// Reads a file that a person may have typed. It may also have comments and trailing commas, and may start with a
    /// byte-order mark, of UTF-8 or of UTF-16.
    static Result<JsonDocument> ParseTyped(std::string_view bytes, std::string name);

    const Json &Root() const { return root_; }
    /// As `name:line:column`.
    std::string Place(size_t offset) const;

private:
    /// `strict` has the offsets of `text`.
    static Result<JsonDocument> Build(std::string_view text, std::string_view strict, std::string name);

    std::string name_;
    std::string text_;
    std::vector<size_t> lineStarts_;
    Json root_;
};

} // namespace Mki
