#pragma once

#include <string_view>

#include "mki/export.h"

namespace Mki {

/// The version of the library that is loaded, as `major.minor.patch`.
MKI_API std::string_view Version();

} // namespace Mki
