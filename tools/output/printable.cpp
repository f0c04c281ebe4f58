#include "tools/output/printable.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <iomanip>
#include <sstream>

#include "mki/utils/text.h"

namespace Mki::Tools {
namespace {

bool ContinuesCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xC0U) == 0x80; }

// The bytes of the character that `text` starts with, or 0 if it is malformed or not printable.
size_t PrintableLength(std::string_view text)
{
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t length = std::countl_one(lead);
    if (length == 0) {
        return lead >= ' ' && lead != 0x7F ? 1 : 0;
    }
    if (length < 2 || length > 4 || length > text.size() ||
        !std::ranges::all_of(text.substr(1, length - 1), ContinuesCharacter)) {
        return 0;
    }
    uint32_t code = lead & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        code = (code << 6U) | (static_cast<uint8_t>(byte) & 0x3FU);
    }
    constexpr std::array<uint32_t, 3> kFirstOfLength = {0xA0, 0x800, 0x10000}; // 0x80 to 0x9F are controls
    const bool isCharacter = (code < 0xD800 || code > 0xDFFF) && code != 0xFFFE && code != 0xFFFF && code <= 0x10FFFF;
    return isCharacter && code >= kFirstOfLength[length - 2] ? length : 0;
}

} // namespace

std::string Printable(std::string_view text)
{
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string printable;
    while (!text.empty()) {
        const size_t length = PrintableLength(text);
        const auto byte = static_cast<uint8_t>(text[0]);
        if (length == 0) {
            printable += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
        }
        printable += text.substr(0, length);
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return printable;
}

std::string AsMarkup(std::string_view text)
{
    std::string markup;
    for (const char letter : Printable(text)) {
        const bool isSpecial = std::string_view("<>&\"").find(letter) != std::string_view::npos;
        markup += isSpecial ? StrCat("&#", static_cast<int>(letter), ";") : std::string(1, letter);
    }
    return markup;
}

size_t CountCharacters(std::string_view text) { return text.size() - std::ranges::count_if(text, ContinuesCharacter); }

std::string CountOf(size_t count, std::string_view noun) { return StrCat(count, " ", noun, count == 1 ? "" : "s"); }

std::string Fixed(double value, int decimals)
{
    std::ostringstream text;
    text << std::fixed << std::setprecision(decimals) << value;
    return text.str();
}

void AppendTo(std::string &list, std::string_view part, std::string_view separator)
{
    list.append(list.empty() ? "" : separator).append(part);
}

} // namespace Mki::Tools
