#include "op_desc/recording/tracer.h"

#include <fcntl.h>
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

// Advisory locks on two bytes: one that a process holds while it writes, and one that all share while they live.
constexpr off_t kWriterByte = 0;
constexpr off_t kLivingByte = 1;

bool Lock(int file, int command, int type, off_t byte)
{
    struct flock range = {};
    range.l_type = static_cast<decltype(range.l_type)>(type);
    range.l_whence = SEEK_SET;
    range.l_start = byte;
    range.l_len = 1;
    int result = 0;
    while ((result = fcntl(file, command, &range)) != 0 && errno == EINTR) {
    }
    return result == 0 || (errno != EACCES && errno != EAGAIN); // a file system without locks has one writer
}

template <class Work> Status AsOnlyWriter(int file, const Work &work)
{
    Lock(file, F_SETLKW, F_WRLCK, kWriterByte);
    const Status status = work();
    Lock(file, F_SETLK, F_UNLCK, kWriterByte);
    return status;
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
    Lock(file_, F_SETLK, F_RDLCK, kLivingByte); // a child inherits no locks
}

Status Tracer::Begin() const
{
    const bool isAlone = Lock(file_, F_SETLK, F_WRLCK, kLivingByte);
    Lock(file_, F_SETLK, F_RDLCK, kLivingByte);
    if (!isAlone) {
        return {};
    }
    return ftruncate(file_, 0) == 0 ? WriteAt(0, StrCat(kOpening, kClosing)) : CannotWrite(name_);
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
