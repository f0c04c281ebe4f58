#pragma once

// Internal: the control groups through which a container or service manager limits this process.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mki/export.h"

namespace Mki::Detail {

/// The folders whose limits on `controller`, such as `cpu`, bind this process: its own group's and every visible
/// ancestor's, in cgroup v1 and v2. /proc and the mounts are looked for under `root`.
MKI_INTERNAL_API std::vector<std::filesystem::path> CgroupFolders(std::string_view controller,
                                                                  const std::filesystem::path &root = "/");

/// The words of a small file; none if it cannot be read.
MKI_INTERNAL_API std::vector<std::string> ReadWords(const std::filesystem::path &file);

/// Returns the tightest CPU quota as a number of CPUs, rounded up, or nothing if there is no quota.
MKI_INTERNAL_API std::optional<int64_t> CpuQuota(const std::filesystem::path &root = "/");

} // namespace Mki::Detail
