#include <algorithm>
#include <iostream>
#include <map>

#include "op_desc/files.h"
#include "test_utils/harness/ranks.h"
#include "tools/bench/benchmark.h"
#include "tools/bench/chart/chart.h"
#include "tools/bench/timing.h"
#include "tools/commands/commands.h"
#include "tools/output/printable.h"
#include "tools/output/progress.h"
#include "tools/output/report.h"
#include "tools/output/table.h"

namespace Mki::Tools {
namespace {

Json BenchmarkToJson(const Benchmark &benchmark, const Result<Target> &target)
{
    Json::Object members = ToMembers(benchmark.report);
    const auto add = [&members](const char *key, std::optional<double> number) {
        members.push_back({key, number ? Json(*number) : Json()});
    };
    const Timings &timings = benchmark.timings;
    members.push_back({"opName", TextOrNull(benchmark.report.opName)});
    add("microseconds", timings.microseconds);
    add("byNameMicroseconds", timings.byNameMicroseconds);
    add("torchMicroseconds", timings.torchMicroseconds);
    add("speedup", timings.speedup);
    add("gigabytesPerSecond", timings.gigabytesPerSecond);
    add("gigaflops", timings.gigaflops);
    add("spread", timings.spread);
    members.push_back({"tooNoisy", Json(benchmark.IsTooNoisy())});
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

void PrintTable(std::span<const Benchmark> benchmarks, const Result<Target> &target)
{
    if (target.Ok()) {
        std::cout << DescribeHardware(*target) << "\n\n";
    }
    Table table({{"check"},
                 {"case"},
                 {"kernel"},
                 {"threads", true},
                 {"planned µs", true},
                 {"by name µs", true},
                 {"LibTorch µs", true},
                 {"GB/s", true},
                 {"GFLOP/s", true},
                 {"of limit", true},
                 {"speedup", true},
                 {"spread", true},
                 {"target", true},
                 {""}});
    for (const Benchmark &benchmark : benchmarks) {
        const auto &[report, timings, minSpeedup, threads] = benchmark;
        const bool hasOwnThreads = target.Ok() && target->IsCpu() && threads != target->workers;
        table.AddRow({ToString(report.result.status), report.name, KernelOn(report.result.kernel, report.device),
                      hasOwnThreads ? ToString(threads) : "", Figure(timings.microseconds),
                      Figure(timings.byNameMicroseconds), Figure(timings.torchMicroseconds),
                      Figure(timings.gigabytesPerSecond), Figure(timings.gigaflops), Percent(timings.limitShare),
                      Figure(timings.speedup), Percent(timings.spread), minSpeedup ? ToString(*minSpeedup) : "",
                      benchmark.Outcome()},
                     report.Complaint());
    }
    std::cout << table.Render() << '\n';
}

void PrintSweepSummary(std::span<const Benchmark> benchmarks)
{
    constexpr size_t kWorstShown = 10;
    const std::vector<Benchmark> sorted = SortBySpeedup(benchmarks);
    if (sorted.empty()) {
        return;
    }
    std::map<std::string, std::vector<Benchmark>> byOperation;
    for (const Benchmark &each : sorted) {
        byOperation[each.report.opName].push_back(each);
    }
    Table operations(
        {{"operation"}, {"cases", true}, {"least speedup", true}, {"median", true}, {"geometric mean", true}});
    for (const auto &[name, own] : byOperation) {
        operations.AddRow({name, ToString(own.size()), Figure(own[0].timings.speedup), Figure(MedianSpeedup(own)),
                           Figure(MeanSpeedup(own))});
    }
    Table worst({{"speedup", true}, {"of limit", true}, {"worst cases"}});
    for (const Benchmark &each : std::span(sorted).first(std::min(sorted.size(), kWorstShown))) {
        worst.AddRow({Figure(each.timings.speedup), Percent(each.timings.limitShare), each.report.name});
    }
    std::cout << operations.Render() << '\n'
              << worst.Render() << "\nmedian: " << Figure(MedianSpeedup(sorted)) << "\ngeometric mean of "
              << CountOf(sorted.size(), "speedup") << ": " << Figure(MeanSpeedup(sorted)) << '\n';
}

Result<std::vector<Case>> FindCases(const BenchOptions &options)
{
    if (!options.sweeps) {
        return options.paths.empty() ? InvalidArgument("bench needs case files or --sweep; see --help")
                                     : SelectCases(options, CaseUse::RUN);
    }
    SweepRequest request = options.sweep;
    request.operations = options.paths;
    MKI_ASSIGN_OR_RETURN(std::vector<Case> cases, DrawSweep(request));
    if (cases.empty()) {
        return Fail(ErrorCode::NOT_FOUND, "the sweep drew no case of those sizes; raise --effort");
    }
    return FilterCases(std::move(cases), options.filter);
}

Result<ExitStatus> SaveCases(std::span<const Case> cases, const BenchOptions &options)
{
    const Json list = JsonArrayOf(cases, [](const Case &each) { return ToJson(each); });
    MKI_RETURN_IF_ERROR(WriteFile(options.casesFile, ToString(list) + '\n'));
    if (options.json) {
        PrintJson(list);
    } else {
        std::cout << "wrote " << CountOf(cases.size(), "case") << " to " << Printable(options.casesFile) << '\n';
    }
    return ExitStatus::SUCCESS;
}

Status CheckOutputs(const BenchOptions &options)
{
    if (!options.htmlFile.empty() && options.htmlFile == options.svgFile) {
        return InvalidArgument("--html and --svg name the same file");
    }
    MKI_RETURN_IF_ERROR(CheckReplaceable(options.htmlFile, "a page of mki bench", [](std::string_view start) {
        return start.starts_with("<") && start.find("<title>mki bench</title>") != std::string_view::npos;
    }));
    MKI_RETURN_IF_ERROR(CheckReplaceable(options.svgFile, "a chart of mki bench", [](std::string_view start) {
        return start.starts_with(R"(<svg xmlns="http://www.w3.org/2000/svg" role="img")");
    }));
    return CheckReplaceable(options.casesFile, "a case file",
                            [&](std::string_view) { return ReadCases(options.casesFile, CaseUse::PLAN).Ok(); });
}

Status WriteCharts(std::span<const Benchmark> benchmarks, const Result<Target> &target, const BenchOptions &options)
{
    const std::string hardware = target.Ok() ? DescribeHardware(*target) : options.device;
    if (!options.htmlFile.empty()) {
        MKI_RETURN_IF_ERROR(WriteFile(options.htmlFile, ToHtml(benchmarks, hardware)));
    }
    return options.svgFile.empty() ? Status() : WriteFile(options.svgFile, ToSvg(benchmarks, hardware));
}

} // namespace

Result<ExitStatus> BenchCommand(const BenchOptions &options)
{
    const double seconds = options.seconds.value_or(options.sweeps ? 0.1 : 1);
    MKI_RETURN_IF_ERROR(CheckSeconds(seconds));
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(options.device));
    MKI_ASSIGN_OR_RETURN(const std::vector<Case> cases, FindCases(options));
    MKI_RETURN_IF_ERROR(CheckOutputs(options));
    if (!options.casesFile.empty()) {
        return SaveCases(cases, options);
    }
    const Result<Target> target = FindTarget(options);
    std::vector<Benchmark> benchmarks;
    std::vector<CaseReport> reports;
    for (const Case &described : cases) {
        const Progress progress(reports.size(), cases.size(), described.Label());
        Measurement measured;
        measured.check = Test::OnEveryRank([&] {
            measured = target.Ok() ? Measure(described, *target, seconds)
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
        if (options.sweeps) {
            PrintSweepSummary(benchmarks);
        }
        std::cout << CountOutcomes(benchmarks) << '\n';
    }
    // The results are printed even if a file cannot be written.
    if (Test::JobRank() == 0) {
        MKI_RETURN_IF_ERROR(WriteCharts(benchmarks, target, options));
    }
    const bool missedAny = std::ranges::count(benchmarks, TargetVerdict::MISSED, &Benchmark::Judge) != 0;
    return missedAny ? ExitStatus::CASE_FAILED : ExitStatusOf(reports);
}

} // namespace Mki::Tools
