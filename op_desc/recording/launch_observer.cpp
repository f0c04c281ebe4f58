// The process's recorder and tracer, and the hooks that reach them.
#include "mki/internal/hooks.h"

#include <pthread.h>

#include <cstdlib>

#include "mki/internal/fork_guard.h"
#include "mki/operation.h"
#include "mki/utils/log/log.h"
#include "op_desc/recording/options.h"
#include "op_desc/recording/recorder.h"
#include "op_desc/recording/tracer.h"

namespace Mki {

constinit std::atomic<bool> Detail::mayBeObserved = true;

namespace {

using Detail::CallRecorder;
using Detail::Tracer;

// With neither variable set it allocates nothing, since a launch is what first asks for it.
class Observers {
public:
    static Observers &Get()
    {
        return Detail::AtFirstUse([] { return Observers(); });
    }

    Status Record(const RecordOptions &options)
    {
        MKI_ASSIGN_OR_RETURN(std::shared_ptr<CallRecorder> recorder, CallRecorder::Open(options, mutex_));
        Change([&] { recorder_ = std::move(recorder); });
        return {};
    }

    Status Trace(const std::filesystem::path &file)
    {
        StopTracing(); // closing the same file later would drop the new one's locks
        MKI_ASSIGN_OR_RETURN(std::unique_ptr<Tracer> tracer, Tracer::Open(file));
        Change([&] { tracer_ = std::move(tracer); });
        return {};
    }

    void StopRecording()
    {
        Change([this] { recorder_.reset(); });
    }
    void StopTracing()
    {
        Change([this] { tracer_.reset(); });
    }

    std::shared_ptr<CallRecorder> GetRecorder()
    {
        const std::scoped_lock lock(mutex_);
        return recorder_;
    }

    // `describe` gives the details of the slice.
    Status Time(std::string_view name, LaunchFunction work, FunctionRef<Json::Object()> describe)
    {
        if (!isTracing_) {
            return work();
        }
        const Tracer::Clock::time_point start = Tracer::Clock::now();
        const Status status = work();
        const Tracer::Clock::time_point end = Tracer::Clock::now();
        Json::Object details = describe();
        if (!status.Ok()) {
            details.push_back({"error", status.ToString()});
        }
        const std::string slice = Tracer::Slice(name, start, end, std::move(details));
        const std::scoped_lock lock(mutex_);
        if (tracer_ != nullptr) {
            tracer_->Add(slice);
        }
        return status;
    }

private:
    Observers()
    {
        const Result<std::optional<RecordOptions>> wanted = Detail::RecordOptionsFromEnvironment();
        const std::optional<RecordOptions> options = wanted.Ok() ? *wanted : std::nullopt;
        if (const Status status = options ? Record(*options).At("MKI_RECORD") : wanted.GetStatus(); !status.Ok()) {
            MKI_LOG(ERROR) << "nothing is recorded: " << status.Message();
        }
        const char *file = std::getenv("MKI_TRACE");
        if (const Status status = file != nullptr && *file != '\0' ? Trace(file) : Status(); !status.Ok()) {
            MKI_LOG(ERROR) << "nothing is traced: MKI_TRACE: " << status.Message();
        }
        Change([] {});
    }

    void Change(FunctionRef<void()> change)
    {
        const std::scoped_lock lock(mutex_);
        change();
        isTracing_ = tracer_ != nullptr;
        const bool isObserved = isTracing_ || recorder_ != nullptr;
        Detail::mayBeObserved = isObserved;
        if (isObserved && !std::exchange(watchesProcess, true)) {
            WatchProcess();
        }
    }

    static void WatchProcess()
    {
        static constexpr auto kAtExit = [] {
            const std::scoped_lock lock(Get().mutex_);
            if (Get().tracer_ != nullptr) {
                Get().tracer_->StopBuffering();
            }
        };
        if (!kWatchesForks || std::atexit(kAtExit) != 0) {
            MKI_LOG(WARN) << "a trace may lack its end, or repeat some slices after a fork";
        }
    }

    static void InForkedChild()
    {
        if (watchesProcess && Get().tracer_ != nullptr) {
            Get().tracer_->ForgetBuffered();
        }
    }

    // Installed at load: a thread that did so later could wait for a `fork` that waits for it.
    static inline const bool kWatchesForks = pthread_atfork(nullptr, nullptr, InForkedChild) == 0;
    static inline bool watchesProcess = false;

    Detail::ForkSafeMutex mutex_;
    std::shared_ptr<CallRecorder> recorder_;
    std::unique_ptr<Tracer> tracer_;
    std::atomic<bool> isTracing_ = false;
};

Json::Object DescribeLaunch(const CallRecorder::Call &call)
{
    const auto desc = [](const Tensor &tensor) {
        return tensor.desc.IsPresent() ? Json(ToString(tensor.desc)) : Json();
    };
    Json::Object details = {{"opName", call.operation.GetName()},
                            {"device", ToString(call.launch.GetTarget().device)},
                            {"inTensors", JsonArrayOf(call.launch.GetInTensors(), desc)},
                            {"outTensors", JsonArrayOf(call.launch.GetOutTensors(), desc)}};
    if (call.number != 0) {
        details.push_back({"call", call.number});
    }
    return details;
}

} // namespace

Status StartRecording(const RecordOptions &options) { return Observers::Get().Record(options); }
void StopRecording() { Observers::Get().StopRecording(); }
Status StartTracing(const std::filesystem::path &file) { return Observers::Get().Trace(file); }
void StopTracing() { Observers::Get().StopTracing(); }

bool IsObserved()
{
    if (MayBeObserved()) {
        Observers::Get();
    }
    return MayBeObserved();
}

bool IsRecordingOrTracing() { return IsObserved(); }

bool IsRecordingCalls() { return IsObserved() && Observers::Get().GetRecorder() != nullptr; }

Status ObserveLaunch(const Kernel &kernel, const LaunchParam &launch, const RunInfo &run, LaunchFunction start)
{
    Observers &observers = Observers::Get();
    const std::shared_ptr<CallRecorder> recorder = observers.GetRecorder();
    const CallRecorder::Call call = {kernel.GetOperation(), &kernel, launch, run,
                                     recorder != nullptr ? recorder->NumberLaunch() : 0};
    const auto timed = [&] {
        return observers.Time(kernel.GetName(), start, [&call] { return DescribeLaunch(call); });
    };
    return recorder != nullptr ? recorder->Launch(call, timed) : timed();
}

Status ObserveSpan(std::string_view name, LaunchFunction work)
{
    return Observers::Get().Time(name, work, [] { return Json::Object(); });
}

void ObserveRefusal(const Operation &operation, const LaunchParam &launch, const RunInfo &run, const Status &refusal)
{
    if (const std::shared_ptr<CallRecorder> recorder = Observers::Get().GetRecorder()) {
        recorder->Refuse({operation, nullptr, launch, run}, refusal);
    }
}

} // namespace Mki
