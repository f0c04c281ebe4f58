#include "tools/output/printable.h"

#include <spdlog/fmt/fmt.h>
#include <utf8.h>

#include <algorithm>

#include "mki/utils/text.h"

namespace Mki::Tools {
namespace {

// The bytes of the character that `text` starts with, or 0 if it is malformed or not printable.
size_t PrintableLength(std::string_view text)
{
    constexpr size_t kMaxCharacterBytes = 4;
    if (utf8::find_invalid(text.substr(0, kMaxCharacterBytes)) == 0) {
        return 0;
    }
    std::string_view::iterator next = text.begin();
    const char32_t code = utf8::next(next, text.end());
    const bool isControl = code < 0x20 || (code >= 0x7F && code < 0xA0);
    return isControl || code == 0xFFFE || code == 0xFFFF ? 0 : next - text.begin(); // XML forbids those two as well
}

} // namespace

std::string Printable(std::string_view text)
{
    std::string printable;
    while (!text.empty()) {
        const size_t length = PrintableLength(text);
        printable +=
            length != 0 ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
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

size_t CountCharacters(std::string_view text) { return utf8::distance(text.begin(), text.end()); }

std::string CountOf(size_t count, std::string_view noun) { return StrCat(count, " ", noun, count == 1 ? "" : "s"); }

std::string Fixed(double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); }

void AppendTo(std::string &list, std::string_view part, std::string_view separator)
{
    list.append(list.empty() ? "" : separator).append(part);
}

} // namespace Mki::Tools
