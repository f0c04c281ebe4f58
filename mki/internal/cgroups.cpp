#include "mki/internal/cgroups.h"

#include <algorithm>
#include <charconv>
#include <fstream>

namespace Mki::Detail {
namespace {

namespace Fs = std::filesystem;
using Words = std::vector<std::string>;

Words ReadLines(const Fs::path &file)
{
    Words lines;
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        lines.push_back(line);
    }
    return lines;
}

Words Split(std::string_view text, char separator)
{
    Words words;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        words.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return words;
}

bool Lists(std::string_view list, std::string_view name) { return std::ranges::count(Split(list, ','), name) != 0; }

// mountinfo writes a space as \040.
Fs::path Unescaped(std::string_view text)
{
    std::string plain;
    for (size_t i = 0; i < text.size(); ++i) {
        int code = 0;
        const bool isEscape = text[i] == '\\' && i + 3 < text.size() &&
                              std::from_chars(&text[i + 1], &text[i + 1] + 3, code, 8).ptr == &text[i + 1] + 3;
        plain += isEscape ? static_cast<char>(code) : text[i];
        i += isEscape ? 3 : 0;
    }
    return plain;
}

// A line of /proc/self/cgroup is `number:controllers:group`, with no controllers in v2.
std::optional<Fs::path> OwnGroup(const Words &memberships, std::string_view controller, bool isV2)
{
    for (const std::string &line : memberships) {
        const size_t first = line.find(':') + 1;
        if (const size_t last = line.find(':', first); last != std::string::npos) {
            if (isV2 ? first == last : Lists(line.substr(first, last - first), controller)) {
                return line.substr(last + 1);
            }
        }
    }
    return std::nullopt;
}

// Returns 0 for anything but a positive number, such as the `max` and `-1` that mean no limit.
int64_t PositiveAt(const Words &words, size_t index)
{
    int64_t number = 0;
    if (index < words.size()) {
        std::from_chars(words[index].data(), words[index].data() + words[index].size(), number);
    }
    return std::max<int64_t>(number, 0);
}

} // namespace

std::vector<Fs::path> CgroupFolders(std::string_view controller, const Fs::path &root)
{
    const Words memberships = ReadLines(root / "proc/self/cgroup");
    std::vector<Fs::path> folders;
    for (const std::string &line : ReadLines(root / "proc/self/mountinfo")) {
        // id parent device top-group mount-point options [tag...] - type source type-options
        constexpr size_t kTopGroup = 3;
        constexpr size_t kMountPoint = 4;
        const Words fields = Split(line, ' ');
        if (fields.size() < kMountPoint + 5) {
            continue;
        }
        const std::string &type = fields[fields.size() - 3];
        const bool isV2 = type == "cgroup2";
        if (!isV2 && (type != "cgroup" || !Lists(fields.back(), controller))) {
            continue;
        }
        // A container mounts its own group as the top. A mount that does not contain our group is ignored.
        const Fs::path below =
            OwnGroup(memberships, controller, isV2).value_or("").lexically_relative(Unescaped(fields[kTopGroup]));
        if (below.empty() || *below.begin() == "..") {
            continue;
        }
        folders.push_back(root / Unescaped(fields[kMountPoint]).relative_path());
        for (const Fs::path &name : below == "." ? Fs::path() : below) {
            folders.push_back(folders.back() / name);
        }
    }
    return folders;
}

Words ReadWords(const Fs::path &file)
{
    Words words;
    for (const std::string &line : ReadLines(file)) {
        std::ranges::remove_copy(Split(line, ' '), std::back_inserter(words), "");
    }
    return words;
}

std::optional<int64_t> CpuQuota(const Fs::path &root)
{
    std::optional<int64_t> least;
    for (const Fs::path &folder : CgroupFolders("cpu", root)) {
        const Words v2 = ReadWords(folder / "cpu.max");
        const int64_t quota = PositiveAt(v2.empty() ? ReadWords(folder / "cpu.cfs_quota_us") : v2, 0);
        const int64_t period = v2.empty() ? PositiveAt(ReadWords(folder / "cpu.cfs_period_us"), 0) : PositiveAt(v2, 1);
        if (quota != 0 && period != 0) {
            least = std::min(least.value_or(INT64_MAX), (quota - 1) / period + 1);
        }
    }
    return least;
}

} // namespace Mki::Detail
