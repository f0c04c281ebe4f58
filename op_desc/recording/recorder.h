#pragma once

// Internal: decides which calls are saved, and under what names.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>

#include "mki/internal/fork_guard.h"
#include "mki/internal/hooks.h"
#include "op_desc/recording.h"

namespace Mki::Detail {

class CapturedCall;
enum class Nonfinite : uint8_t;

/// Any number of threads may use it. Trouble with recording is logged, and never fails a call.
class CallRecorder {
public:
    /// `mutex` guards its few shared members, and is never held for long.
    static Result<std::shared_ptr<CallRecorder>> Open(RecordOptions options, ForkSafeMutex &mutex);
    CallRecorder(RecordOptions options, ForkSafeMutex &mutex) : options_(std::move(options)), mutex_(mutex) {}

    struct Call {
        const Operation &operation;
        const Kernel *kernel; ///< Null if it was refused before it had one.
        const LaunchParam &launch;
        const RunInfo &run;
        int64_t number = 0;
    };

    int64_t NumberLaunch() { return ++launches_; }
    Status Launch(const Call &call, LaunchFunction start);
    void Refuse(const Call &call, const Status &refusal);

private:
    Status SaveIfNew(const Call &call, LaunchFunction start);
    Status SaveIfOffending(const Call &call, LaunchFunction start);
    bool IsNewNonfinite(const Call &call, Nonfinite inOverwritten);
    void FitToCap(CapturedCall &captured, bool spends);
    void Save(CapturedCall &captured, const Call &call, const std::string &stem, const Status &error);
    bool Remember(uint64_t key);
    bool Knows(uint64_t key);
    void WarnOnce(std::string_view text, std::string_view cause = {});

    const RecordOptions options_;
    ForkSafeMutex &mutex_;
    std::unordered_set<uint64_t> known_;
    uint64_t spentBytes_ = 0;
    std::atomic<int64_t> launches_ = 0;
    std::atomic<int64_t> files_ = 0;
    std::atomic<bool> hasSeenNonfinite_ = false;
};

} // namespace Mki::Detail
