#include "mki/launch_observer.h"

namespace Mki {

constinit std::atomic<bool> Detail::mayBeObserved = true;

bool IsObserved()
{
    Detail::mayBeObserved = false;
    return false;
}

bool IsRecordingCalls() { return IsObserved(); }

Status ObserveLaunch(const Kernel &, const LaunchParam &, const RunInfo &, LaunchFunction start)
{
    IsObserved();
    return start();
}

Status ObserveSpan(std::string_view, LaunchFunction work) { return work(); }

} // namespace Mki
