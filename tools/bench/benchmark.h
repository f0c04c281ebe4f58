#pragma once

// What `mki bench` found, for its tables, JSON and charts.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/bench/measure.h"
#include "tools/bench/target_rule.h"
#include "tools/output/report.h"

namespace Mki::Tools {

struct Benchmark {
    CaseReport report;
    Timings timings;
    std::optional<double> minSpeedup;
    int32_t threads;

    TargetVerdict Judge() const { return JudgeTarget(minSpeedup, timings.speedup, timings.limitShare); }
    /// Whether a quarter or so of the rounds fell on the other side of the target.
    bool IsTooNoisy() const;
    /// As `met` or `MISSED`; empty without a target.
    std::string Outcome() const;
};

std::string ProcessorName(const Target &target);
std::string InstructionSet(const Target &target);
/// As `AMD EPYC, avx512, 2 threads`.
std::string DescribeHardware(const Target &target);

/// As `3 cases: 3 pass; 1 of 2 targets met`.
std::string CountOutcomes(std::span<const Benchmark> benchmarks);

/// Returns the benchmarks that have a speedup, slowest first.
std::vector<Benchmark> SortBySpeedup(std::span<const Benchmark> benchmarks);
/// The geometric mean of the speedups that there are.
std::optional<double> MeanSpeedup(std::span<const Benchmark> benchmarks);

std::optional<double> MedianSpeedup(std::span<const Benchmark> benchmarks);

/// Formats a number, with at least three significant digits from 0.1 up. An absent number gives an empty string.
std::string Figure(std::optional<double> number);
std::string Percent(std::optional<double> share);

} // namespace Mki::Tools
