#include "mki/internal/host_cache.h"

#include <bit>
#include <charconv>
#include <fstream>
#include <string>

namespace Mki::Detail {
namespace {

std::string FirstWordOf(const std::filesystem::path &file)
{
    std::string word;
    std::ifstream(file) >> word;
    return word;
}

// A mask is hexadecimal digits, with commas among them.
int64_t CountCpusOfMask(const std::string &mask)
{
    int64_t count = 0;
    for (const char &digit : mask) {
        unsigned bits = 0;
        std::from_chars(&digit, &digit + 1, bits, 16);
        count += std::popcount(bits);
    }
    return count;
}

} // namespace

std::optional<int64_t> L3Bytes(int32_t threads, const std::filesystem::path &root)
{
    for (const char *index : {"index2", "index3"}) {
        const std::filesystem::path folder = root / "sys/devices/system/cpu/cpu0/cache" / index;
        const std::string size = FirstWordOf(folder / "size");
        int32_t kibibytes = 0;
        std::from_chars(size.data(), size.data() + size.size(), kibibytes);
        const int64_t cpus = CountCpusOfMask(FirstWordOf(folder / "shared_cpu_map"));
        if (FirstWordOf(folder / "level") == "3" && size.ends_with('K') && kibibytes > 0 && cpus > 0) {
            return (threads + cpus - 1) / cpus * kibibytes * 1024;
        }
    }
    return std::nullopt;
}

} // namespace Mki::Detail
