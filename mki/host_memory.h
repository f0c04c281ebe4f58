#pragma once

// Large needs should be checked first, since Linux grants more than it has and kills the process that touches it.

#include <cstdint>
#include <filesystem>

#include "mki/export.h"
#include "mki/status.h"

namespace Mki {

/// The least of what the machine has free or can free, with its swap, and of what this process's cgroups and
/// `ulimit -v` leave. Tests give another `root` for /proc and /sys.
MKI_API int64_t AvailableHostBytes(const std::filesystem::path &root = "/");

/// RESOURCE_EXHAUSTED if that many more bytes are not available. Under 64 MiB, or with `MKI_MEMORY_CHECK=off`, it looks
/// at nothing. The count is a double so that a sum of any tensors' sizes cannot overflow.
MKI_API Status CheckHostMemory(double bytes);

} // namespace Mki
