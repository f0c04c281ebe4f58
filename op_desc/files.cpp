#include "op_desc/files.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "mki/fork_guard.h"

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

std::error_code WriteParts(const Fs::path &path, std::span<const std::string_view> parts)
{
    std::ofstream file(path, std::ios::binary);
    for (const std::string_view part : parts) {
        file << part;
    }
    file.close();
    return file ? std::error_code() : LastError();
}

std::error_code Replace(const Fs::path &path, std::span<const std::string_view> parts)
{
    std::error_code error;
    const Fs::path target = Fs::weakly_canonical(Fs::absolute(path, error), error); // a link stays a link
    if (!error) {
        Fs::create_directories(target.parent_path(), error);
    }
    if (error) {
        return error;
    }
    const Fs::path temporary = target.parent_path() / (".mki-" + UniqueName());
    error = WriteParts(temporary, parts);
    if (!error) {
        Fs::rename(temporary, target, error);
    }
    std::error_code ignored;
    Fs::remove(temporary, ignored);
    return error;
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

Status WriteFile(const Fs::path &path, std::span<const std::string_view> parts)
{
    // Renaming onto a device or a pipe would replace it.
    std::error_code ignored;
    const std::error_code error = Fs::is_other(path, ignored) ? WriteParts(path, parts) : Replace(path, parts);
    return error ? FileError(path, "write", error) : Status();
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
