#include "op_desc/io/file_stamp.h"

#include <sys/stat.h>

#include <chrono>

namespace Mki::Detail {

std::optional<FileStamp> FileStamp::Of(const std::filesystem::path &path)
{
    using namespace std::chrono;
    const nanoseconds now = system_clock::now().time_since_epoch();
    struct stat facts = {};
    if (stat(path.c_str(), &facts) != 0) {
        return std::nullopt;
    }
    // Linux stamps files from a clock that ticks every 10 ms at worst, and some file systems keep only even seconds.
    const nanoseconds tick = facts.st_ctim.tv_nsec != 0 ? 20ms : 2020ms;
    const nanoseconds changed = seconds(facts.st_ctim.tv_sec) + nanoseconds(facts.st_ctim.tv_nsec);
    if (changed + tick > now) {
        return std::nullopt;
    }
    return FileStamp{facts.st_dev, facts.st_ino, facts.st_size, changed.count()};
}

} // namespace Mki::Detail
