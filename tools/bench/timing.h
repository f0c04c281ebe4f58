#pragma once

// Times rivals in turns. A shared machine's speed drifts by more than they differ, but little within one round.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "mki/communicator.h"
#include "mki/stream.h"

namespace Mki::Tools {

/// Does its work that many times, and returns when all of it is done.
using Batch = std::function<Status(int64_t repeats)>;

/// Repeats `work`, which returns a `Status`, and then waits for `stream`.
template <class Work> Batch Repeating(Stream &stream, const Work &work)
{
    return [&stream, work](int64_t repeats) {
        for (int64_t i = 0; i < repeats; ++i) {
            MKI_RETURN_IF_ERROR(work());
        }
        return stream.Synchronize();
    };
}

/// The microseconds that one repeat took, in each round.
using Samples = std::vector<double>;

/// Of the option `--seconds`.
Status CheckSeconds(double seconds);

/// One entry per rival. It takes about `seconds`, or longer where the least number of rounds does.
/// With `ranks`, the rivals are collective: all ranks go by the slowest one's clock, and so make the same calls.
Result<std::vector<Samples>> TimeInTurns(std::span<const Batch> rivals, double seconds,
                                         const Communicator *ranks = nullptr);

double Median(Samples samples);
/// The median over the rounds of `numerators[round] / denominators[round]`.
double MedianRatio(Samples numerators, const Samples &denominators);

} // namespace Mki::Tools
