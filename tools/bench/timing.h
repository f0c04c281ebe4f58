#pragma once

// Times rival implementations in interleaved rounds. A shared machine's speed drifts by more than the rivals differ,
// but little within one round.

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "mki/communicator.h"
#include "mki/stream.h"

namespace Mki::Tools {

/// Does its work that many times, and returns the seconds that this took.
using Batch = std::function<Result<double>(int64_t repeats)>;

/// Repeats `work`, which returns a `Status`, and then waits for `stream`. It goes by the host's clock.
template <class Work> Batch Repeating(Stream &stream, const Work &work)
{
    return [&stream, work](int64_t repeats) -> Result<double> {
        const auto start = std::chrono::steady_clock::now();
        for (int64_t i = 0; i < repeats; ++i) {
            MKI_RETURN_IF_ERROR(work());
        }
        MKI_RETURN_IF_ERROR(stream.Synchronize());
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
}

/// Replays a CUDA graph of `work` between two events, so that the host's time to launch does not count. The graph has
/// a whole number of times `period` calls, after which `work` must repeat itself.
Batch Replaying(Stream &stream, int64_t period, std::function<Status()> work);

/// The time of the stream's device: `Replaying` on a GPU, and `Repeating` on the CPU.
template <class Work> Batch OnDevice(Stream &stream, int64_t period, const Work &work)
{
    return stream.GetDevice().IsCpu() ? Repeating(stream, work) : Replaying(stream, period, work);
}

/// The microseconds that one repeat took, in each round.
using Samples = std::vector<double>;

/// Validates the option `--seconds`.
Status CheckSeconds(double seconds);

/// Returns the samples of each rival. It takes about `seconds`, or longer if the minimum number of rounds does. With
/// `ranks`, the rivals are collective: all ranks go by the slowest one's clock, and so make the same calls.
Result<std::vector<Samples>> TimeInTurns(std::span<const Batch> rivals, double seconds,
                                         const Communicator *ranks = nullptr);

double Median(Samples samples);
/// The interquartile range over the median.
double Spread(Samples samples);
Samples Ratios(Samples numerators, const Samples &denominators);
/// The median over the rounds of `numerators[round] / denominators[round]`.
double MedianRatio(Samples numerators, const Samples &denominators);

} // namespace Mki::Tools
