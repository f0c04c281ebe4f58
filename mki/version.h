#pragma once

#include <string_view>

namespace Mki {

/// The version of the library that is loaded, as `major.minor.patch`.
std::string_view Version();

} // namespace Mki
