#include <algorithm>
#include <array>
#include <iostream>

#include "kernels/common/cpu/instruction_set.h"
#include "test_utils/ranks.h"
#include "tools/bench/measure.h"
#include "tools/bench/target_rule.h"
#include "tools/bench/timing.h"
#include "tools/commands.h"
#include "tools/printable.h"
#include "tools/progress.h"
#include "tools/report.h"
#include "tools/table.h"

namespace Mki::Tools {
namespace {

struct Benchmark {
    CaseReport report;
    Timings timings;
    std::optional<double> minSpeedup;
    int32_t threads;

    TargetVerdict Judge() const { return JudgeTarget(minSpeedup, timings.speedup, timings.limitShare); }
};

std::string ProcessorName(const Target &target)
{
    return target.IsCpu() ? AsdOps::ProcessorName()
                          : StrCat(target.device, " with ", target.workers, " multiprocessors");
}

std::string InstructionSet(const Target &target)
{
    return target.IsCpu() ? AsdOps::CurrentInstructionSet() : StrCat("sm_", target.computeCapability);
}

Json BenchmarkToJson(const Benchmark &benchmark, const Result<Target> &target)
{
    Json::Object members = ToMembers(benchmark.report);
    const auto add = [&members](const char *key, std::optional<double> number) {
        members.push_back({key, number ? Json(*number) : Json()});
    };
    const Timings &timings = benchmark.timings;
    add("microseconds", timings.microseconds);
    add("byNameMicroseconds", timings.byNameMicroseconds);
    add("torchMicroseconds", timings.torchMicroseconds);
    add("speedup", timings.speedup);
    add("gigabytesPerSecond", timings.gigabytesPerSecond);
    add("limitMicroseconds", timings.limitMicroseconds);
    add("limitShare", timings.limitShare);
    members.push_back({"limitMethod", TextOrNull(timings.limitMethod)});
    add("minSpeedup", benchmark.minSpeedup);
    const TargetVerdict verdict = benchmark.Judge();
    members.push_back(
        {"meetsTarget", verdict == TargetVerdict::NOT_JUDGED ? Json() : Json(verdict != TargetVerdict::MISSED)});
    members.push_back({"processor", target.Ok() ? Json(ProcessorName(*target)) : Json()});
    members.push_back({"instructionSet", target.Ok() ? Json(InstructionSet(*target)) : Json()});
    members.push_back({"threads", benchmark.report.device.IsCpu() ? Json(benchmark.threads) : Json()});
    return members;
}

// At least three significant digits, from 0.1 on.
std::string Figure(std::optional<double> number)
{
    if (!number) {
        return "";
    }
    constexpr std::array kDecades = {1.0, 10.0, 100.0};
    return Fixed(*number, static_cast<int>(kDecades.end() - std::ranges::upper_bound(kDecades, *number)));
}

std::string Outcome(const Benchmark &benchmark)
{
    switch (benchmark.Judge()) {
    case TargetVerdict::MET: return "met";
    case TargetVerdict::MET_AT_LIMIT: return "met at the limit";
    case TargetVerdict::MISSED: return "MISSED";
    case TargetVerdict::NOT_JUDGED: break;
    }
    return benchmark.minSpeedup && benchmark.timings.microseconds ? "no baseline" : "";
}

std::string CountTargets(std::span<const Benchmark> benchmarks)
{
    const auto count = [&](TargetVerdict verdict) {
        return std::ranges::count(benchmarks, verdict, &Benchmark::Judge);
    };
    const auto met = count(TargetVerdict::MET) + count(TargetVerdict::MET_AT_LIMIT);
    const auto judged = static_cast<size_t>(met + count(TargetVerdict::MISSED));
    return judged == 0 ? "" : StrCat("; ", met, " of ", CountOf(judged, "target"), " met");
}

void PrintTable(std::span<const Benchmark> benchmarks, const Result<Target> &target)
{
    if (target.Ok()) {
        std::cout << ProcessorName(*target) << ", " << InstructionSet(*target)
                  << (target->IsCpu() ? ", " + CountOf(target->workers, "thread") : "") << "\n\n";
    }
    Table table({{"check"},
                 {"case"},
                 {"kernel"},
                 {"threads", true},
                 {"planned µs", true},
                 {"by name µs", true},
                 {"LibTorch µs", true},
                 {"GB/s", true},
                 {"of limit", true},
                 {"speedup", true},
                 {"target", true},
                 {""}});
    for (const Benchmark &benchmark : benchmarks) {
        const auto &[report, timings, minSpeedup, threads] = benchmark;
        const bool hasOwnThreads = target.Ok() && target->IsCpu() && threads != target->workers;
        table.AddRow({ToString(report.result.status), report.name, KernelOn(report.result.kernel, report.device),
                      hasOwnThreads ? ToString(threads) : "", Figure(timings.microseconds),
                      Figure(timings.byNameMicroseconds), Figure(timings.torchMicroseconds),
                      Figure(timings.gigabytesPerSecond),
                      timings.limitShare ? Fixed(*timings.limitShare * 100, 0) + "%" : "", Figure(timings.speedup),
                      minSpeedup ? ToString(*minSpeedup) : "", Outcome(benchmark)},
                     report.Complaint());
    }
    std::cout << table.Render() << '\n';
}

} // namespace

Result<ExitStatus> BenchCommand(const BenchOptions &options)
{
    MKI_RETURN_IF_ERROR(CheckSeconds(options.seconds));
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(options.device));
    MKI_ASSIGN_OR_RETURN(const std::vector<Case> cases, SelectCases(options, CaseUse::RUN));
    const Result<Target> target = FindTarget(options);
    std::vector<Benchmark> benchmarks;
    std::vector<CaseReport> reports;
    for (const Case &described : cases) {
        const Progress progress(reports.size(), cases.size(), described.Label());
        Measurement measured;
        measured.check = Test::OnEveryRank([&] {
            measured = target.Ok() ? Measure(described, *target, options.seconds)
                                   : Measurement{Test::JudgeRefusal(described, target.GetStatus())};
            return measured.check;
        });
        benchmarks.push_back({reports.emplace_back(CaseReport::Of(described, device, measured.check)), measured.timings,
                              described.minSpeedup, described.threads.value_or(target.Ok() ? target->workers : 0)});
    }
    if (options.json) {
        PrintJson(JsonArrayOf(benchmarks, [&](const Benchmark &each) { return BenchmarkToJson(each, target); }));
    } else {
        PrintTable(benchmarks, target);
        std::cout << CountStatuses(reports) << CountTargets(benchmarks) << '\n';
    }
    const bool missedAny = std::ranges::count(benchmarks, TargetVerdict::MISSED, &Benchmark::Judge) != 0;
    return missedAny ? ExitStatus::CASE_FAILED : ExitStatusOf(reports);
}

} // namespace Mki::Tools
