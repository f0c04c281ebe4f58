#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "tools/bench/benchmark.h"

namespace Mki::Tools {

/// A logarithmic axis, on which half of LibTorch's speed is as far from a tie as twice its speed. Positions run from 0
/// to 1.
class SpeedupAxis {
public:
    struct Bar {
        double start;
        double length;
        bool isLoss;
    };

    struct Tick {
        double place;
        std::string label;
    };

    explicit SpeedupAxis(std::span<const Benchmark> benchmarks)
    {
        for (const Benchmark &each : benchmarks) {
            const double doublings = std::log2(each.timings.speedup.value_or(1));
            first_ = std::min(first_, static_cast<int>(std::floor(doublings)));
            last_ = std::max(last_, static_cast<int>(std::ceil(doublings)));
        }
    }

    double Place(double speedup) const { return (std::log2(speedup) - first_) / (last_ - first_); }

    /// A bar starts at the speedup 1.
    Bar BarOf(double speedup) const
    {
        return {std::min(Place(speedup), Place(1)), std::abs(Place(speedup) - Place(1)), speedup < 1};
    }

    /// At powers of two, of which 1 is always one.
    std::vector<Tick> Ticks() const
    {
        constexpr int kMaxSteps = 8;
        const int step = (last_ - first_ + kMaxSteps - 1) / kMaxSteps;
        std::vector<Tick> ticks;
        for (int power = first_ / step * step; power <= last_; power += step) {
            const std::string times = ToString(std::exp2(std::abs(power)));
            ticks.push_back({Place(std::exp2(power)), power < 0 ? "1/" + times : times + "×"});
        }
        return ticks;
    }

private:
    int first_ = 0;
    int last_ = 1;
};

} // namespace Mki::Tools
