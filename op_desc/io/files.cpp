#include "op_desc/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <fstream>
#include <optional>
#include <random>
#include <system_error>

#include "mki/internal/fork_guard.h"

namespace Mki {
namespace {

namespace Fs = std::filesystem;

std::error_code LastError() { return {errno, std::generic_category()}; }

Status FileError(const Fs::path &path, std::string_view action, std::error_code error)
{
    const bool isMissing = error == std::errc::no_such_file_or_directory;
    return Fail(isMissing ? ErrorCode::NOT_FOUND : ErrorCode::INVALID_ARGUMENT, path.string(), ": cannot ", action,
                " it: ", error.message());
}

// Where a path leads, after any links, also if that file does not exist yet.
struct Destination {
    Fs::path path;
    int descriptor = -1; // of this process, if the path stands for one. Opening it again would start at byte 0.
    std::optional<struct stat> existing = {};

    static Destination Of(const Fs::path &given)
    {
        constexpr int kMaxLinks = 40;
        Destination found = {given};
        std::error_code ignored; // opening it reports any trouble
        for (int links = 0; links < kMaxLinks && Fs::is_symlink(found.path, ignored); ++links) {
            if (Fs::equivalent(found.path.parent_path(), "/proc/self/fd", ignored)) {
                const std::string number = found.path.filename();
                std::from_chars(number.data(), number.data() + number.size(), found.descriptor);
                return found;
            }
            found.path = found.path.parent_path() / Fs::read_symlink(found.path, ignored);
        }
        if (struct stat status = {}; stat(found.path.c_str(), &status) == 0) {
            found.existing = status;
        }
        return found;
    }

    bool IsStream() const
    {
        return descriptor >= 0 || (existing && !S_ISREG(existing->st_mode) && !S_ISDIR(existing->st_mode));
    }
};

std::error_code WriteParts(int file, std::span<const std::string_view> parts)
{
    for (std::string_view part : parts) {
        while (!part.empty()) {
            const ssize_t written = write(file, part.data(), part.size());
            if (written < 0 && errno != EINTR) {
                return LastError();
            }
            part.remove_prefix(std::max<ssize_t>(written, 0));
        }
    }
    return {};
}

std::error_code OpenAndWrite(const Fs::path &path, int flags, mode_t mode, std::span<const std::string_view> parts)
{
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, mode);
    if (file < 0) {
        return LastError();
    }
    const std::error_code error = WriteParts(file, parts);
    return close(file) == 0 || error ? error : LastError();
}

// Writes the parts beside the destination, and hands that file to `finish`.
std::error_code WriteTemporary(const Destination &to, std::span<const std::string_view> parts, Readers readers,
                               FunctionRef<std::error_code(const Fs::path &)> finish)
{
    if (to.existing && S_ISDIR(to.existing->st_mode)) {
        return std::make_error_code(std::errc::is_a_directory);
    }
    // The superuser may write anything, but the mode says what its owner wants.
    if (to.existing && ((to.existing->st_mode & 0222U) == 0 || access(to.path.c_str(), W_OK) != 0)) {
        return std::make_error_code(std::errc::permission_denied);
    }
    std::error_code error;
    const Fs::path folder = Fs::absolute(to.path, error).parent_path();
    if (Fs::create_directories(folder, error); error) {
        return error;
    }
    const Fs::path temporary = folder / (".mki-" + UniqueName());
    error = OpenAndWrite(temporary, O_CREAT | O_EXCL, to.existing || readers == Readers::OWNER ? 0600 : 0666, parts);
    error = error ? error : finish(temporary);
    std::error_code ignored;
    Fs::remove(temporary, ignored);
    return error;
}

std::error_code Replace(const Destination &to, std::span<const std::string_view> parts, Readers readers)
{
    return WriteTemporary(to, parts, readers, [&](const Fs::path &temporary) {
        // A new file would part from the other hard links, or from an owner that we cannot give it.
        if (const auto &old = to.existing;
            old && (old->st_nlink > 1 || chown(temporary.c_str(), old->st_uid, old->st_gid) != 0 ||
                    chmod(temporary.c_str(), old->st_mode & 0777U) != 0)) {
            unlink(temporary.c_str()); // it has shown that there is room
            return OpenAndWrite(to.path, O_TRUNC, 0, parts);
        }
        return std::rename(temporary.c_str(), to.path.c_str()) == 0 ? std::error_code() : LastError();
    });
}

} // namespace

Result<std::string> ReadFile(const Fs::path &path, size_t maxBytes)
{
    std::ifstream file(path, std::ios::binary);
    std::string bytes;
    std::array<char, 16384> block{};
    while (file && bytes.size() <= maxBytes) {
        file.read(block.data(), block.size());
        bytes.append(block.data(), file.gcount());
    }
    if (bytes.size() > maxBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, path.string(), ": it is above the limit of ", maxBytes, " bytes");
    }
    if (!file.eof()) {
        return FileError(path, "read", LastError());
    }
    return bytes;
}

Result<uint64_t> FileSize(const Fs::path &path)
{
    std::error_code error;
    const uint64_t size = Fs::file_size(path, error);
    if (error) {
        return FileError(path, "read", error);
    }
    return size;
}

Status ReadFilePart(const Fs::path &path, uint64_t offset, std::span<std::byte> bytes)
{
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset));
    file.read(reinterpret_cast<char *>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    if (file.eof()) {
        return InvalidArgument(path.string(), ": it ends before byte ", offset + bytes.size());
    }
    return file ? Status() : FileError(path, "read", LastError());
}

Status WriteFile(const Fs::path &path, std::span<const std::string_view> parts, Readers readers)
{
    const Destination to = Destination::Of(path);
    std::error_code error;
    if (to.descriptor >= 0) {
        std::fflush(nullptr); // what was printed before comes first
        error = WriteParts(to.descriptor, parts);
    } else {
        error = to.IsStream() ? OpenAndWrite(to.path, 0, 0, parts) : Replace(to, parts, readers);
    }
    return error ? FileError(path, "write", error) : Status();
}

Status CheckWritable(const Fs::path &path)
{
    const Destination to = Destination::Of(path);
    const auto keepNothing = [](const Fs::path &) { return std::error_code(); };
    const std::error_code error =
        to.IsStream() ? std::error_code() : WriteTemporary(to, {}, Readers::OWNER, keepNothing);
    return error ? FileError(path, "write", error) : Status();
}

bool HasContent(const Fs::path &path)
{
    const Destination to = Destination::Of(path);
    return to.existing && S_ISREG(to.existing->st_mode) && to.existing->st_size != 0;
}

Status CheckReplaceable(const Fs::path &path, std::string_view kind, FunctionRef<bool(std::string_view)> isOfKind)
{
    if (!HasContent(path)) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const uint64_t size, FileSize(path));
    std::string start(std::min<uint64_t>(size, 4096), '\0');
    MKI_RETURN_IF_ERROR(ReadFilePart(path, 0, std::as_writable_bytes(std::span(start))));
    return isOfKind(start) ? Status()
                           : InvalidArgument(path.string(), ": it exists and is not ", kind,
                                             ", so it is left as it is; name another file, or remove it");
}

std::string UniqueName()
{
    // Processes in different containers can have one id.
    const uint32_t token = Detail::AtFirstUse([] { return std::random_device()(); });
    static std::atomic<uint64_t> count = 0;
    return StrCat(getpid(), "-", token, "-", count++);
}

bool HasExtension(const Fs::path &path, std::string_view extension)
{
    return EqualsIgnoringCase(path.extension().string(), extension);
}

} // namespace Mki
