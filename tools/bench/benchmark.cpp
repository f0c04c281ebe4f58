#include "tools/bench/benchmark.h"
#include "tools/bench/timing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "kernels/common/cpu/instruction_set.h"
#include "tools/output/printable.h"

namespace Mki::Tools {

bool Benchmark::IsTooNoisy() const
{
    return minSpeedup && timings.speedup && Judge() != TargetVerdict::MET_AT_LIMIT &&
           std::abs(*minSpeedup / *timings.speedup - 1) < timings.spread.value_or(0) / 2;
}

std::string Benchmark::Outcome() const
{
    const std::string doubt = IsTooNoisy() ? ", but too noisy to judge" : "";
    switch (Judge()) {
    case TargetVerdict::MET: return "met" + doubt;
    case TargetVerdict::MET_AT_LIMIT: return "met at the limit";
    case TargetVerdict::MISSED: return "MISSED" + doubt;
    case TargetVerdict::NOT_JUDGED: break;
    }
    return minSpeedup && timings.microseconds ? "no baseline" : "";
}

std::string ProcessorName(const Target &target)
{
    return target.IsCpu() ? AsdOps::ProcessorName()
                          : StrCat(target.device, " with ", target.workers, " multiprocessors");
}

std::string InstructionSet(const Target &target)
{
    return target.IsCpu() ? AsdOps::CurrentInstructionSet() : StrCat("sm_", target.computeCapability);
}

std::string DescribeHardware(const Target &target)
{
    return StrCat(ProcessorName(target), ", ", InstructionSet(target),
                  target.IsCpu() ? ", " + CountOf(target.workers, "thread") : "");
}

std::string CountOutcomes(std::span<const Benchmark> benchmarks)
{
    std::vector<CaseReport> reports;
    std::ranges::transform(benchmarks, std::back_inserter(reports), &Benchmark::report);
    const auto count = [&](TargetVerdict verdict) {
        return std::ranges::count(benchmarks, verdict, &Benchmark::Judge);
    };
    const auto met = count(TargetVerdict::MET) + count(TargetVerdict::MET_AT_LIMIT);
    const auto judged = static_cast<size_t>(met + count(TargetVerdict::MISSED));
    return CountStatuses(reports) + (judged == 0 ? "" : StrCat("; ", met, " of ", CountOf(judged, "target"), " met"));
}

std::vector<Benchmark> SortBySpeedup(std::span<const Benchmark> benchmarks)
{
    std::vector<Benchmark> sorted;
    std::ranges::copy_if(benchmarks, std::back_inserter(sorted),
                         [](const Benchmark &each) { return each.timings.speedup.has_value(); });
    std::ranges::stable_sort(sorted, {}, [](const Benchmark &each) { return *each.timings.speedup; });
    return sorted;
}

std::optional<double> MeanSpeedup(std::span<const Benchmark> benchmarks)
{
    double logarithms = 0;
    double count = 0;
    for (const Benchmark &each : benchmarks) {
        if (each.timings.speedup) {
            logarithms += std::log(*each.timings.speedup);
            ++count;
        }
    }
    return count == 0 ? std::nullopt : std::optional(std::exp(logarithms / count));
}

std::optional<double> MedianSpeedup(std::span<const Benchmark> benchmarks)
{
    Samples speedups;
    for (const Benchmark &each : SortBySpeedup(benchmarks)) {
        speedups.push_back(each.timings.speedup.value_or(0));
    }
    return speedups.empty() ? std::nullopt : std::optional(Median(speedups));
}

std::string Figure(std::optional<double> number)
{
    if (!number) {
        return "";
    }
    constexpr std::array kDecades = {1.0, 10.0, 100.0};
    return Fixed(*number, static_cast<int>(kDecades.end() - std::ranges::upper_bound(kDecades, *number)));
}

std::string Percent(std::optional<double> share) { return share ? Fixed(*share * 100, 0) + "%" : ""; }

} // namespace Mki::Tools
