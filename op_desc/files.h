#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "mki/status.h"

namespace Mki {

/// Reads a file or pipe to its end. One with more than `maxBytes` is RESOURCE_EXHAUSTED.
Result<std::string> ReadFile(const std::filesystem::path &path, size_t maxBytes);

/// The size of a regular file.
Result<uint64_t> FileSize(const std::filesystem::path &path);

/// Fills `bytes` from that offset on. A file that ends sooner is an error.
Status ReadFilePart(const std::filesystem::path &path, uint64_t offset, std::span<std::byte> bytes);

/// Writes the parts under a temporary name and renames it, so that no reader sees half a file. It creates the folder.
Status WriteFile(const std::filesystem::path &path, std::span<const std::string_view> parts);
inline Status WriteFile(const std::filesystem::path &path, std::string_view text)
{
    return WriteFile(path, {&text, 1});
}

/// Digits that no other call gives, in this process or in any other that shares a folder with it.
std::string UniqueName();

/// Whether the name ends in `extension`, such as `.npy`, in any letter case.
bool HasExtension(const std::filesystem::path &path, std::string_view extension);

} // namespace Mki
