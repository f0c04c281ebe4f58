#include "tools/bench/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "kernels/common/extents.h"
#include "mki/cuda_graph.h"
#include "mki/runtime/cuda/runtime.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Tools {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMinRounds = 5;
constexpr double kWantedRounds = 40;
// A batch lasts much longer than the clock's resolution and a GPU's wake-up, and less than a machine's speed takes to
// drift.
constexpr double kShortestBatchSeconds = 0.0005;
constexpr double kLongestBatchSeconds = 0.02;

Result<double> OfSlowest(double seconds, const Communicator *ranks)
{
    return ranks != nullptr ? Test::LargestOfRanks(*ranks, seconds) : seconds;
}

Result<double> TimeBatch(const Batch &batch, int64_t repeats, const Communicator *ranks)
{
    MKI_ASSIGN_OR_RETURN(const double seconds, batch(repeats));
    return OfSlowest(seconds, ranks);
}

// Finds how many repeats last `seconds`. It takes the better of two tries, since one may pay for page faults, planning
// or an interruption.
Result<int64_t> RepeatsToLast(const Batch &batch, double seconds, const Communicator *ranks)
{
    constexpr int64_t kGrowth = 4;
    for (int64_t repeats = 1;; repeats *= kGrowth) {
        MKI_ASSIGN_OR_RETURN(const double first, TimeBatch(batch, repeats, ranks));
        MKI_ASSIGN_OR_RETURN(const double second, TimeBatch(batch, repeats, ranks));
        if (const double taken = std::min(first, second); taken * kGrowth >= seconds) {
            return static_cast<int64_t>(std::ceil(static_cast<double>(repeats) * seconds / taken));
        }
    }
}

} // namespace

Batch Replaying(Stream &stream, int64_t period, std::function<Status()> work)
{
    constexpr int64_t kMinCalls = 16; // enough to hide the start of a graph
    const int64_t calls = AsdOps::RoundUp(kMinCalls, period);
    return [&stream, calls, work = std::move(work),
            graph = std::make_shared<CudaGraph>()](int64_t repeats) -> Result<double> {
        const auto repeat = [](int64_t count, FunctionRef<Status()> once) {
            for (int64_t i = 0; i < count; ++i) {
                MKI_RETURN_IF_ERROR(once());
            }
            return Status();
        };
        if (graph->IsEmpty()) {
            MKI_RETURN_IF_ERROR(work()); // a library may load its kernel at the first launch
            MKI_RETURN_IF_ERROR(graph->Capture(stream, [&] { return repeat(calls, work); }));
        }
        const int64_t replays = AsdOps::CeilDiv(repeats, calls);
        const auto enqueue = [&] { return repeat(replays, [&] { return graph->Launch(); }); };
        MKI_ASSIGN_OR_RETURN(const double seconds, Cuda::Time(stream.GetDevice().ordinal, stream.Handle(), enqueue));
        MKI_RETURN_IF_ERROR(stream.TakeError());
        return seconds * static_cast<double>(repeats) / static_cast<double>(replays * calls);
    };
}

Status CheckSeconds(double seconds)
{
    constexpr double kMax = 3600;
    return seconds > 0 && seconds <= kMax
               ? Status()
               : InvalidArgument("--seconds is ", seconds, ", needs more than 0 and at most ", kMax);
}

Result<std::vector<Samples>> TimeInTurns(std::span<const Batch> rivals, double seconds, const Communicator *ranks)
{
    const Clock::time_point start = Clock::now();
    const double batchSeconds = std::clamp(seconds / kWantedRounds / static_cast<double>(rivals.size()),
                                           kShortestBatchSeconds, kLongestBatchSeconds);
    std::vector<int64_t> repeats;
    for (const Batch &rival : rivals) {
        MKI_ASSIGN_OR_RETURN(repeats.emplace_back(), RepeatsToLast(rival, batchSeconds, ranks));
    }
    std::vector<Samples> samples(rivals.size());
    double spent = 0;
    for (size_t round = 0; round < kMinRounds || spent < seconds; ++round) {
        for (size_t turn = 0; turn < rivals.size(); ++turn) {
            // Alternates the order, to cancel its effect.
            const size_t i = round % 2 == 0 ? turn : rivals.size() - 1 - turn;
            MKI_RETURN_IF_ERROR(rivals[i](1).GetStatus()); // warms the caches and threads for this rival
            MKI_ASSIGN_OR_RETURN(const double taken, TimeBatch(rivals[i], repeats[i], ranks));
            samples[i].push_back(taken * 1e6 / static_cast<double>(repeats[i]));
        }
        MKI_ASSIGN_OR_RETURN(spent, OfSlowest(std::chrono::duration<double>(Clock::now() - start).count(), ranks));
    }
    return samples;
}

double Median(Samples samples)
{
    std::ranges::sort(samples);
    return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

double Spread(Samples samples)
{
    std::ranges::sort(samples);
    const size_t quarter = samples.size() / 4;
    return (samples[samples.size() - 1 - quarter] - samples[quarter]) / Median(samples);
}

Samples Ratios(Samples numerators, const Samples &denominators)
{
    std::ranges::transform(numerators, denominators, numerators.begin(), std::divides());
    return numerators;
}

double MedianRatio(Samples numerators, const Samples &denominators)
{
    return Median(Ratios(std::move(numerators), denominators));
}

} // namespace Mki::Tools
