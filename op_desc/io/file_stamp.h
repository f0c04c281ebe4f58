#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "mki/export.h"

namespace Mki::Detail {

/// Differs from an earlier stamp of the same path if the file has changed since.
struct MKI_INTERNAL_API FileStamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    int64_t bytes = 0;
    int64_t changedNanoseconds = 0;

    /// None for a missing file, or for one so fresh that another change could get the same time.
    static std::optional<FileStamp> Of(const std::filesystem::path &path);
    friend bool operator==(const FileStamp &, const FileStamp &) = default;
};

} // namespace Mki::Detail
