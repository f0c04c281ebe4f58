#include "op_desc/recording/tracer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "mki/utils/log/log.h"

namespace Mki::Detail {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;
constexpr int64_t kMaxFileBytes = int64_t{1} << 30;
constexpr std::string_view kOpening = R"({"displayTimeUnit": "ns", "traceEvents": [)";
constexpr std::string_view kClosing = "\n]}\n";

// Processes take turns by an advisory lock. A file system without locks has one writer.
template <class Work> Status AsOnlyWriter(int file, const Work &work)
{
    struct flock whole = {};
    whole.l_type = F_WRLCK;
    while (fcntl(file, F_SETLKW, &whole) != 0 && errno == EINTR) {
    }
    const Status status = work();
    whole.l_type = F_UNLCK;
    fcntl(file, F_SETLK, &whole);
    return status;
}

bool HasTextAt(int file, int64_t offset, std::string_view text)
{
    std::string found(text.size(), '\0');
    return pread(file, found.data(), found.size(), offset) == std::ssize(text) && found == text;
}

Status CannotWrite(std::string_view name)
{
    return InvalidArgument(name, ": cannot write it: ", std::generic_category().message(errno));
}

double Microseconds(Tracer::Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

} // namespace

Result<std::unique_ptr<Tracer>> Tracer::Open(const std::filesystem::path &path)
{
    std::error_code ignored; // opening reports it
    std::filesystem::create_directories(path.parent_path(), ignored);
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) {
        return CannotWrite(path.string());
    }
    std::unique_ptr<Tracer> tracer(new Tracer(file, path.string()));
    MKI_RETURN_IF_ERROR(AsOnlyWriter(file, [&] { return tracer->Begin(); }));
    return tracer;
}

Tracer::~Tracer()
{
    Flush();
    close(file_);
}

std::string Tracer::Slice(std::string_view name, Clock::time_point start, Clock::time_point end, Json::Object details)
{
    return ToString(Json(Json::Object{{"name", name},
                                      {"cat", "mki"},
                                      {"ph", "X"},
                                      {"ts", Microseconds(start.time_since_epoch())},
                                      {"dur", Microseconds(end - start)},
                                      {"pid", getpid()},
                                      {"tid", syscall(SYS_gettid)},
                                      {"args", std::move(details)}}));
}

void Tracer::Add(std::string_view slice)
{
    buffered_.append(",\n").append(slice);
    if (!isBuffering_ || buffered_.size() >= kBufferBytes) {
        Flush();
    }
}

void Tracer::StopBuffering()
{
    isBuffering_ = false;
    Flush();
}

void Tracer::ForgetBuffered()
{
    buffered_.clear();
    isBuffering_ = false;
}

Status Tracer::Begin() const
{
    struct stat status = {};
    if (fstat(file_, &status) != 0 || (status.st_mode & 0222U) == 0) { // which would not stop the superuser
        return InvalidArgument(name_, ": cannot write it: it is read-only");
    }
    if (status.st_size == 0) {
        return WriteAt(0, StrCat(kOpening, kClosing));
    }
    if (!HasTextAt(file_, 0, kOpening) || !HasTextAt(file_, status.st_size - std::ssize(kClosing), kClosing)) {
        return InvalidArgument(name_, ": it exists and is not a whole trace, so it is left as it is");
    }
    return {};
}

Status Tracer::Append() const
{
    const int64_t end = lseek(file_, 0, SEEK_END) - std::ssize(kClosing);
    if (end > kMaxFileBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, name_, " has reached the limit of ", kMaxFileBytes, " bytes");
    }
    const bool isFirst = end == std::ssize(kOpening);
    const Status status = WriteAt(end, StrCat(std::string_view(buffered_).substr(isFirst ? 1 : 0), kClosing));
    if (!status.Ok() && ftruncate(file_, end) == 0) { // a full disk must not spoil what is there
        (void)WriteAt(end, kClosing);
    }
    return status;
}

Status Tracer::WriteAt(int64_t offset, std::string_view text) const
{
    while (!text.empty()) {
        const ssize_t written = pwrite(file_, text.data(), text.size(), offset);
        if (written <= 0) {
            return CannotWrite(name_);
        }
        text.remove_prefix(written);
        offset += written;
    }
    return {};
}

void Tracer::Flush()
{
    if (!buffered_.empty() && !hasFailed_) {
        if (const Status status = AsOnlyWriter(file_, [this] { return Append(); }); !status.Ok()) {
            MKI_LOG(WARN) << "the trace ends here: " << status.Message();
            hasFailed_ = true;
        }
    }
    buffered_.clear();
}

} // namespace Mki::Detail
