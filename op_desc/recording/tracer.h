#pragma once

// Internal: a timeline in the JSON form of Chrome's trace events, which Perfetto opens.

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "op_desc/json.h"

namespace Mki::Detail {

/// The file is whole JSON after every write, and any number of processes add to it, together or in turn.
/// One thread at a time may use it.
class Tracer {
public:
    using Clock = std::chrono::steady_clock;

    static Result<std::unique_ptr<Tracer>> Open(const std::filesystem::path &path);
    Tracer(const Tracer &) = delete;
    Tracer &operator=(const Tracer &) = delete;
    ~Tracer();

    /// The text of a slice on the calling thread's track.
    static std::string Slice(std::string_view name, Clock::time_point start, Clock::time_point end,
                             Json::Object details);

    void Add(std::string_view slice);
    /// Writes what is buffered, and from now on each slice at once. It is for a process that is ending.
    void StopBuffering();
    /// For the child of a `fork`, which may end with no notice. Its parent writes what was buffered.
    void ForgetBuffered();

private:
    Tracer(int file, std::string name) : file_(file), name_(std::move(name)) {}

    Status Begin() const;
    Status Append() const;
    Status WriteAt(int64_t offset, std::string_view text) const;
    void Flush();

    int file_;
    std::string name_;
    std::string buffered_; // each slice after a comma
    bool isBuffering_ = true;
    bool hasFailed_ = false;
};

} // namespace Mki::Detail
