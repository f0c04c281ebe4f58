#include "tools/bench/measure.h"

#include <algorithm>

#include "asdops/context.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/profile.h"
#include "tools/bench/limit.h"
#include "tools/bench/rotation.h"

namespace Mki::Tools {
namespace {

using namespace Test;

constexpr double kTimeShareForFindingLimits = 0.2;

// A call whose traffic cannot be counted gets no limit, rather than a guessed one.
Cost CostOf(const LoadedCase &loaded, const CaseResult &check)
{
    if (IsCollective(loaded.call.GetParam())) { // the interconnect limits it, and that is not measured
        return {};
    }
    const Result<Cost> counted = CountCost(ContextOfRun(*loaded.operation, loaded.call, {.outputs = check.outputs}));
    return counted.Ok() ? *counted : Cost();
}

Demand DemandOf(const LoadedCase &loaded, const Cost &cost)
{
    const int64_t multiplyAdds = loaded.call.GetTarget().IsCpu() ? cost.multiplyAdds : 0;
    return {{cost.bytesRead, cost.bytesWritten},
            !loaded.layout.inPlace.empty(),
            OnThisProcessor({multiplyAdds, cost.factors})};
}

// Returns a baseline for each launch, or none at all.
Result<std::vector<Baseline>> FindBaselines(const Operation &operation, std::span<const LaunchParam> launches)
{
    std::vector<Baseline> baselines;
    for (const LaunchParam &launch : launches.first(launches[0].GetTarget().IsCpu() ? launches.size() : 0)) {
        Result<Baseline> baseline = MakeBaseline(GoldenContext::Of(operation, launch), launch.GetTarget().workers);
        if (baseline.GetStatus().Code() == ErrorCode::UNSUPPORTED) {
            return std::vector<Baseline>();
        }
        MKI_ASSIGN_OR_RETURN(baselines.emplace_back(), std::move(baseline));
    }
    return baselines;
}

Result<Timings> Time(const LoadedCase &loaded, const Cost &cost, double seconds)
{
    Demand demand = DemandOf(loaded, cost);
    MKI_ASSIGN_OR_RETURN(const ResidentCall call, ResidentCall::Prepare(*loaded.operation, loaded.call, loaded.layout));
    const LaunchParam &launch = call.GetLaunch();
    const std::string_view opName = loaded.operation->GetName();
    Stream &stream = *call.GetRunInfo().stream;
    Communicator *ranks = call.GetRunInfo().communicator;
    Context context(
        {.target = launch.GetTarget(), .stream = &stream, .required = launch.GetRequired(), .communicator = ranks});
    MKI_RETURN_IF_ERROR(context.Pin(opName, launch.GetPin()));
    MKI_ASSIGN_OR_RETURN(const Rotation rotation, Rotate(*loaded.operation, launch, demand.traffic.bytesRead, stream));
    const std::vector<LaunchParam> &launches = rotation.launches;
    demand.copies = std::ssize(launches);
    MKI_ASSIGN_OR_RETURN(const std::vector<Baseline> baselines, FindBaselines(*loaded.operation, launches));
    MKI_ASSIGN_OR_RETURN(const std::vector<Limit> limits,
                         FindLimits(demand, launch.GetTarget(), stream, seconds * kTimeShareForFindingLimits));

    RoundRobin turns(launches.size());
    const auto byName = [&] {
        const LaunchParam &next = launches[turns.Next()];
        return next.GetTile().empty() ? context.Run(opName, next.GetParam(), next.GetInTensors(), next.GetOutTensors())
                                      : context.Run(opName, next);
    };
    std::vector<Batch> rivals = {
        OnDevice(stream, demand.copies,
                 [&] { return call.GetKernel().Run(launches[turns.Next()], call.GetRunInfo()); }),
        Repeating(stream, byName)};
    if (!baselines.empty()) {
        rivals.push_back(Repeating(stream, [&] { return baselines[turns.Next()](); }));
    }
    const size_t firstLimit = rivals.size();
    for (const Limit &limit : limits) {
        rivals.push_back(limit.batch);
    }
    MKI_ASSIGN_OR_RETURN(const std::vector<Samples> samples,
                         TimeInTurns(rivals, seconds * (1 - kTimeShareForFindingLimits), ranks));

    const Samples &planned = samples[0];
    Timings timings = {.microseconds = Median(planned), .byNameMicroseconds = Median(samples[1])};
    if (!baselines.empty()) {
        timings.torchMicroseconds = Median(samples[2]);
        timings.speedup = MedianRatio(samples[2], planned);
    }
    timings.spread = Spread(baselines.empty() ? planned : Ratios(samples[2], planned));
    if (cost.multiplyAdds != 0) {
        timings.gigaflops = 2 * static_cast<double>(cost.multiplyAdds) / *timings.microseconds / 1e3;
    }
    if (!limits.empty()) {
        const std::span<const Samples> ofLimits = std::span(samples).subspan(firstLimit);
        const auto binding = std::ranges::max_element(ofLimits, {}, Median);
        const auto bytes = static_cast<double>(demand.traffic.bytesRead + demand.traffic.bytesWritten);
        timings.limitMicroseconds = Median(*binding);
        timings.limitShare = std::min(1.0, MedianRatio(*binding, planned));
        timings.limitMethod = limits[binding - ofLimits.begin()].method;
        timings.gigabytesPerSecond = bytes / *timings.microseconds / 1e3;
    }
    return timings;
}

} // namespace

Measurement Measurement::Of(CaseResult check, const Result<Timings> &timings)
{
    if (!timings.Ok()) {
        return {{CaseStatus::ERROR, check.kernel, timings.GetStatus().At("while timing")}};
    }
    check.status = check.status == CaseStatus::SKIP ? CaseStatus::RAN : check.status;
    return {check, *timings};
}

CheckAgainst BestCheck(const Case &described, const Target &target)
{
    const bool usesCpu = !target.IsCpu() && described.outTensors.empty() && !LoadGoldens().Ok();
    return usesCpu ? CheckAgainst::CPU : CheckAgainst::EXPECTED;
}

Measurement Measure(const Case &described, const Target &target, double seconds)
{
    if (described.expectError) {
        return {{.status = CaseStatus::SKIP,
                 .cause = Fail(ErrorCode::UNSUPPORTED, "a case that expects an error is not timed")}};
    }
    if (described.program != nullptr) {
        return MeasureProgram(described, target, seconds);
    }
    const Result<LoadedCase> loaded = LoadCase(described, target);
    if (!loaded.Ok()) {
        return {JudgeRefusal(described, loaded.GetStatus())};
    }
    CaseResult check = RunCase(described, *loaded, BestCheck(described, target));
    if (check.IsBad()) {
        return {check};
    }
    const Cost cost = CostOf(*loaded, check);
    check.outputs.clear();
    return Measurement::Of(check, Time(*loaded, cost, seconds));
}

} // namespace Mki::Tools
