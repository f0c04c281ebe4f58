#pragma once

#include <cstdint>
#include <optional>

#include "mki/status.h"
#include "mki/utils/function_ref.h"

namespace Mki {

/// How often any library or thread allocated during the work. None if the work fails, since a message takes memory.
std::optional<int64_t> AllocationsOf(FunctionRef<Status()> work);

} // namespace Mki
