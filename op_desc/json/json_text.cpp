#include "op_desc/json/json_text.h"

#include <algorithm>
#include <filesystem>

namespace Mki::Detail {
namespace {

constexpr size_t kNone = std::string::npos;

Result<std::string> DecodeUtf16(std::string_view bytes, bool isBigEndian)
{
    if (bytes.size() % 2 != 0) {
        return InvalidArgument("it starts as UTF-16, but has an odd number of bytes");
    }
    std::u16string units(bytes.size() / 2, u'\0');
    const size_t high = isBigEndian ? 0 : 1;
    for (size_t i = 0; i < units.size(); ++i) {
        units[i] = static_cast<char16_t>(static_cast<uint8_t>(bytes[(2 * i) + high]) << 8U |
                                         static_cast<uint8_t>(bytes[(2 * i) + 1 - high]));
    }
    try {
        return std::filesystem::path(units).string(); // the standard's one conversion that is not deprecated
    } catch (const std::filesystem::filesystem_error &) {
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
    // JSON starts with an ASCII character, which tells UTF-16 apart even without the mark.
    const bool isBigEndian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
    const bool isLittleEndian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0');
    std::string text(bytes);
    if (isBigEndian || isLittleEndian) {
        MKI_ASSIGN_OR_RETURN(text, DecodeUtf16(bytes, isBigEndian));
    }
    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    text.erase(0, text.starts_with(kMark) ? kMark.size() : 0);
    return text;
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
