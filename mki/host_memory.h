#pragma once

// Linux overcommits memory and kills the process that touches too much of it, so check a large need before allocating.

#include <cstdint>
#include <filesystem>

#include "mki/export.h"
#include "mki/status.h"

namespace Mki {

/// Returns the smallest of three amounts: the machine's available memory plus free swap, what this process's cgroups
/// leave, and what `ulimit -v` leaves. Tests give another `root` for /proc and /sys.
MKI_API int64_t AvailableHostBytes(const std::filesystem::path &root = "/");

/// Returns RESOURCE_EXHAUSTED if that many more bytes are not available. It checks nothing under 64 MiB, or with
/// `MKI_MEMORY_CHECK=off`. The count is a double so that a sum of tensors' sizes cannot overflow.
MKI_API Status CheckHostMemory(double bytes);

} // namespace Mki
