#include "asdops/context.h"
#include "test_utils/harness/program_runner.h"
#include "test_utils/reference.h"
#include "tools/bench/measure.h"
#include "tools/bench/timing.h"

namespace Mki::Tools {
namespace {

using namespace Test;

// The recorded calls one after the other: by name, then by LibTorch unless it lacks one of them.
Result<std::vector<Batch>> RivalsOn(SeparateCalls &calls, Context &context, Stream &stream)
{
    std::vector<Baseline> byName;
    std::vector<Baseline> byTorch;
    for (const ProgramExplanation::Node &node : calls.GetProgram().nodes) {
        MKI_ASSIGN_OR_RETURN(const LaunchParam call, calls.CallOf(byName.size()));
        byName.emplace_back([&context, name = node.operation->GetName(), call] { return context.Run(name, call); });
        MKI_RETURN_IF_ERROR(byName.back()()); // the next baseline may read what it writes
        if (Result<Baseline> baseline =
                MakeBaseline(GoldenContext::Of(*node.operation, call), call.GetTarget().workers);
            baseline.Ok()) {
            byTorch.push_back(std::move(*baseline));
        } else if (baseline.GetStatus().Code() != ErrorCode::UNSUPPORTED) {
            return baseline.GetStatus();
        }
    }
    std::vector<Batch> rivals;
    for (const std::vector<Baseline> *steps : {&byName, &byTorch}) {
        if (steps->size() == byName.size()) {
            rivals.push_back(Repeating(stream, [steps = *steps] {
                for (const Baseline &step : steps) {
                    MKI_RETURN_IF_ERROR(step());
                }
                return Status();
            }));
        }
    }
    return rivals;
}

Result<Timings> Time(const Case &described, const Target &target, double seconds)
{
    MKI_ASSIGN_OR_RETURN(const std::vector<OwnedTensor> inputs, MaterializeInputsFor(described, target));
    MKI_ASSIGN_OR_RETURN(ResidentProgram resident, ResidentProgram::Prepare(described, target, inputs));
    Stream &stream = resident.Get().GetStream();
    SeparateCalls calls;
    Context context({.communicator = resident.GetCommunicator()});
    std::vector<Batch> rivals;
    if (target.IsCpu()) {
        MKI_ASSIGN_OR_RETURN(calls, SeparateCalls::Prepare(described, target, inputs, true));
        MKI_ASSIGN_OR_RETURN(rivals, RivalsOn(calls, context, stream));
    }
    rivals.insert(rivals.begin(), Repeating(stream, [&] { return resident.Get().Run(); }));
    MKI_ASSIGN_OR_RETURN(const std::vector<Samples> samples, TimeInTurns(rivals, seconds, resident.GetCommunicator()));

    Timings timings = {.microseconds = Median(samples[0])};
    if (samples.size() > 1) {
        timings.byNameMicroseconds = Median(samples[1]);
    }
    if (samples.size() > 2) {
        timings.torchMicroseconds = Median(samples[2]);
        timings.speedup = MedianRatio(samples[2], samples[0]);
    }
    timings.spread = Spread(samples.size() > 2 ? Ratios(samples[2], samples[0]) : samples[0]);
    return timings;
}

} // namespace

Measurement MeasureProgram(const Case &described, const Target &target, double seconds)
{
    CaseResult check = RunCase(described, target, BestCheck(described, target));
    check.outputs.clear();
    return check.IsBad() ? Measurement{check} : Measurement::Of(check, Time(described, target, seconds));
}

} // namespace Mki::Tools
