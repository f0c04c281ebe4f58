#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace Mki::Tools {

/// Users' text as one line that neither a terminal nor an XML parser minds: control characters and bytes that are no
/// UTF-8 become `\xNN`.
std::string Printable(std::string_view text);

/// The same, as the content of an element or a quoted attribute in XML or HTML.
std::string AsMarkup(std::string_view text);

/// The characters of printable text.
size_t CountCharacters(std::string_view text);

/// As `1 case` and `2 cases`.
std::string CountOf(size_t count, std::string_view noun);

/// `value` with that many decimals.
std::string Fixed(double value, int decimals);

/// Appends `part`, after `separator` unless `list` is empty.
void AppendTo(std::string &list, std::string_view part, std::string_view separator = ", ");

} // namespace Mki::Tools
