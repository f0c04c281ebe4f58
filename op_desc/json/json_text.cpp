#include "op_desc/json/json_text.h"

#include <utf8.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace Mki::Detail {
namespace {

constexpr size_t kNone = std::string::npos;

Result<std::string> DecodeUtf16(std::string_view bytes, bool isBigEndian)
{
    if (bytes.size() % 2 != 0) {
        return InvalidArgument("it starts as UTF-16, but has an odd number of bytes");
    }
    std::u16string units(bytes.size() / 2, u'\0');
    std::memcpy(units.data(), bytes.data(), bytes.size());
    if (isBigEndian) {
        std::ranges::transform(units, units.begin(), [](uint16_t unit) { return std::rotl(unit, 8); });
    }
    try {
        return utf8::utf16to8(units);
    } catch (const utf8::exception &) {
        return InvalidArgument("it starts as UTF-16, but has an unpaired surrogate");
    }
}

size_t EndOfString(std::string_view text, size_t quote)
{
    size_t i = quote + 1;
    while (i < text.size() && text[i] != '"') {
        i += text[i] == '\\' ? 2 : 1;
    }
    return i + 1;
}

// `start` if no comment starts there. One that never ends is left for the parser to refuse.
size_t EndOfComment(std::string_view text, size_t start)
{
    if (text.substr(start, 2) == "//") {
        return std::min(text.find_first_of("\r\n", start), text.size());
    }
    const size_t close = text.substr(start, 2) == "/*" ? text.find("*/", start + 2) : kNone;
    return close == kNone ? start : close + 2;
}

} // namespace

Result<std::string> DecodeText(std::string_view bytes)
{
    if (bytes.starts_with("\xFE\xFF") || bytes.starts_with("\xFF\xFE")) {
        return DecodeUtf16(bytes.substr(2), bytes.starts_with("\xFE"));
    }
    return std::string(bytes.substr(bytes.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
}

std::string BlankCommentsAndTrailingCommas(std::string text)
{
    const auto isOneOf = [](char letter, std::string_view set) { return set.find(letter) != kNone; };
    char previous = '[';
    size_t comma = kNone; // the previous token, if it is a comma that follows a value
    for (size_t i = 0; i < text.size();) {
        const char letter = text[i];
        if (letter == '/') {
            const size_t end = EndOfComment(text, i);
            if (end == i) {
                break;
            }
            text.replace(i, end - i, end - i, ' ');
            i = end;
            continue;
        }
        if (!isOneOf(letter, " \t\r\n")) {
            if (comma != kNone && isOneOf(letter, "]}")) {
                text[comma] = ' ';
            }
            comma = letter == ',' && !isOneOf(previous, "[{,:") ? i : kNone;
            previous = letter;
        }
        i = letter == '"' ? EndOfString(text, i) : i + 1;
    }
    return text;
}

std::vector<size_t> LineStarts(std::string_view text)
{
    std::vector<size_t> starts = {0};
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\n' || (text[i] == '\r' && text.substr(i + 1, 1) != "\n")) {
            starts.push_back(i + 1);
        }
    }
    return starts;
}

} // namespace Mki::Detail
