#pragma once

// Turns what editors save into what a strict JSON parser takes.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mki/status.h"

namespace Mki::Detail {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// Gives UTF-8 with no byte-order mark. The bytes are UTF-8, unless they start with the mark of UTF-16.
Result<std::string> DecodeText(std::string_view bytes);

/// Replaces them by spaces, so that all else keeps its offset.
std::string BlankCommentsAndTrailingCommas(std::string text);

/// The offset of each line, after LF, CRLF or CR.
std::vector<size_t> LineStarts(std::string_view text);

} // namespace Mki::Detail
