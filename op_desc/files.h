#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/status.h"
#include "mki/utils/function_ref.h"

namespace Mki {

/// Reads a file or pipe to its end. One with more than `maxBytes` is RESOURCE_EXHAUSTED.
MKI_API Result<std::string> ReadFile(const std::filesystem::path &path, size_t maxBytes);

/// The size of a regular file.
MKI_API Result<uint64_t> FileSize(const std::filesystem::path &path);

/// Fills `bytes` from that offset on. A file that ends sooner is an error.
MKI_API Status ReadFilePart(const std::filesystem::path &path, uint64_t offset, std::span<std::byte> bytes);

/// Who may read a file that is new.
enum class Readers : uint8_t { BY_UMASK, OWNER };

/// Writes the parts under a temporary name and renames it, so that no reader sees half a file. It creates the folder.
/// A file that exists keeps its mode and its links, and a read-only one is refused. A device, a pipe and an open
/// descriptor, such as `/dev/stdout`, are written through.
MKI_API Status WriteFile(const std::filesystem::path &path, std::span<const std::string_view> parts,
                         Readers readers = Readers::BY_UMASK);
inline Status WriteFile(const std::filesystem::path &path, std::string_view text, Readers readers = Readers::BY_UMASK)
{
    return WriteFile(path, {&text, 1}, readers);
}

/// Fails as `WriteFile` would for lack of a folder or a permission, and changes no file.
MKI_API Status CheckWritable(const std::filesystem::path &path);

/// Whether `WriteFile` would replace any content there.
MKI_API bool HasContent(const std::filesystem::path &path);

/// For an output option, whose argument may be a slip: refuses a file with content unless `isOfKind` accepts its first
/// 4 KiB. `kind` is as in `a JUnit report`.
MKI_API Status CheckReplaceable(const std::filesystem::path &path, std::string_view kind,
                                FunctionRef<bool(std::string_view start)> isOfKind);

/// Digits that no other call gives, in this process or in any other that shares a folder with it.
MKI_API std::string UniqueName();

/// Whether the name ends in `extension`, such as `.npy`, in any letter case.
MKI_API bool HasExtension(const std::filesystem::path &path, std::string_view extension);

} // namespace Mki
