#include "mki/host_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "mki/internal/cgroups.h"

namespace Mki {
namespace {

namespace Fs = std::filesystem;
using Detail::ReadWords;
using Words = std::vector<std::string>;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr double kKibibyte = 1024;
constexpr double kMebibyte = 1024 * kKibibyte;

// The number after the word `key`, or else the first word. `otherwise` stands for what is missing, or is `max`.
double NumberIn(const Words &words, std::string_view key, double otherwise)
{
    const auto position = key.empty() ? 0 : std::ranges::find(words, key) - words.begin() + 1;
    if (position < std::ssize(words)) {
        const std::string &word = words[position];
        std::from_chars(word.data(), word.data() + word.size(), otherwise);
    }
    return otherwise;
}

double Room(const Fs::path &limit, const Fs::path &usage)
{
    const double most = NumberIn(ReadWords(limit), "", kUnlimited);
    return most == kUnlimited ? most : most - NumberIn(ReadWords(usage), "", 0);
}

// A group has the files of cgroup v2 or those of v1, and the others limit nothing.
double LeftInGroup(const Fs::path &group, double freeSwap)
{
    const double memory = std::min(Room(group / "memory.max", group / "memory.current"),
                                   Room(group / "memory.limit_in_bytes", group / "memory.usage_in_bytes"));
    if (memory == kUnlimited) {
        return memory;
    }
    const double swap = std::clamp(Room(group / "memory.swap.max", group / "memory.swap.current"), 0.0, freeSwap);
    const double both = Room(group / "memory.memsw.limit_in_bytes", group / "memory.memsw.usage_in_bytes");
    // Usage includes the page cache, which the kernel can reclaim.
    const Words stat = ReadWords(group / "memory.stat");
    const double cached = NumberIn(stat, "total_active_file", NumberIn(stat, "active_file", 0)) +
                          NumberIn(stat, "total_inactive_file", NumberIn(stat, "inactive_file", 0)) +
                          NumberIn(stat, "slab_reclaimable", 0);
    return std::min(memory + swap, both) + cached;
}

double LeftInAddressSpace(const Fs::path &root)
{
    rlimit limit = {};
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return kUnlimited;
    }
    const double mappedPages = NumberIn(ReadWords(root / "proc/self/statm"), "", 0);
    return static_cast<double>(limit.rlim_cur) - (mappedPages * getpagesize());
}

} // namespace

int64_t AvailableHostBytes(const Fs::path &root)
{
    const Words machine = ReadWords(root / "proc/meminfo");
    const double freeSwap = NumberIn(machine, "SwapFree:", 0) * kKibibyte;
    double least = (NumberIn(machine, "MemAvailable:", kUnlimited) * kKibibyte) + freeSwap;
    for (const Fs::path &group : Detail::CgroupFolders("memory", root)) {
        least = std::min(least, LeftInGroup(group, freeSwap));
    }
    return static_cast<int64_t>(std::clamp(std::min(least, LeftInAddressSpace(root)), 0.0, 0x1p62));
}

Status CheckHostMemory(double bytes)
{
    if (bytes < 64 * kMebibyte) {
        return {};
    }
    if (const char *setting = std::getenv("MKI_MEMORY_CHECK");
        setting != nullptr && EqualsIgnoringCase(setting, "off")) {
        return {};
    }
    const auto available = static_cast<double>(AvailableHostBytes());
    if (bytes <= available) {
        return {};
    }
    return Fail(ErrorCode::RESOURCE_EXHAUSTED, "cannot allocate ", static_cast<int64_t>(std::ceil(bytes / kMebibyte)),
                " MiB of host memory: ", static_cast<int64_t>(available / kMebibyte), " MiB are available");
}

} // namespace Mki
