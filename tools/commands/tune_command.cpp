#include <algorithm>
#include <iostream>

#include "op_desc/files.h"
#include "op_desc/json/operation_json.h"
#include "tools/bench/timing.h"
#include "tools/commands/commands.h"
#include "tools/output/printable.h"
#include "tools/output/progress.h"
#include "tools/output/report.h"
#include "tools/output/table.h"
#include "tools/tune/tuner.h"

namespace Mki::Tools {
namespace {

// Reads the records that the file already has. A file that is not a tuning file is an error, so that it is not
// replaced.
Result<Tuning> ReadEarlier(const std::filesystem::path &path)
{
    if (!HasContent(path)) {
        return Tuning();
    }
    Result<Tuning> earlier = ReadTuning(path);
    return earlier.Ok() ? std::move(earlier) : earlier.GetStatus().At("--out names a file that cannot be added to");
}

void Merge(std::span<const TunedCall> tuned, const Hardware &hardware, Tuning &tuning)
{
    auto machine = std::ranges::find(tuning, hardware, &MachineTuning::hardware);
    std::vector<TuningRecord> &records = (machine != tuning.end() ? *machine : tuning.emplace_back(hardware)).records;
    for (const TunedCall &call : tuned) {
        if (call.outcome == TuneOutcome::TUNED || call.outcome == TuneOutcome::DEFAULT) {
            std::erase_if(records, [&call](const TuningRecord &record) { return record.calls == call.calls; });
        }
        if (call.outcome == TuneOutcome::TUNED) {
            const Contender &winner = call.Chosen();
            const Json::Object measured = {{"case", call.name},
                                           {"microseconds", winner.microseconds},
                                           {"defaultKernel", call.contenders[0].kernel},
                                           {"defaultMicroseconds", call.contenders[0].microseconds}};
            records.push_back({call.calls, winner.kernel, winner.tile, measured});
        }
    }
}

Json ContenderToJson(const Contender &contender)
{
    return Json::Object{{"kernel", contender.kernel},
                        {"tile", contender.tile.empty() ? Json() : JsonArrayOf(contender.tile)},
                        {"microseconds", contender.microseconds}};
}

Json TunedToJson(const TunedCall &call)
{
    const bool isTimed = !call.contenders.empty();
    const CallPattern &calls = call.calls;
    Json::Object members = {
        {"name", call.name},
        {"status", NameOf(call.outcome)},
        {"kernel", isTimed ? Json(call.Chosen().kernel) : Json()},
        {"tile", isTimed && !call.Chosen().tile.empty() ? JsonArrayOf(call.Chosen().tile) : Json()},
        {"tokens", calls.mostTokens != 0 ? Json::Array{calls.leastTokens, calls.mostTokens} : Json()},
        {"speedup", isTimed ? Json(call.gain.speedup) : Json()},
        {"noise", isTimed ? Json(call.gain.noise) : Json()},
        {"candidates", JsonArrayOf(call.contenders, ContenderToJson)}};
    Detail::AddCause(members, call.cause);
    return members;
}

void PrintTable(std::span<const TunedCall> tuned)
{
    Table table({{"result"},
                 {"case"},
                 {"kernel"},
                 {"tile"},
                 {"tried", true},
                 {"default µs", true},
                 {"best speedup", true},
                 {"noise", true}});
    for (const TunedCall &call : tuned) {
        if (call.contenders.empty()) {
            table.AddRow({NameOf(call.outcome), call.name}, call.cause.Message());
            continue;
        }
        const Contender &chosen = call.Chosen();
        table.AddRow({NameOf(call.outcome), call.name, chosen.kernel, chosen.tile.empty() ? "" : ToString(chosen.tile),
                      ToString(call.contenders.size()), Fixed(call.contenders[0].microseconds, 2),
                      Fixed(call.gain.speedup, 2), Fixed(call.gain.noise * 100, 0) + "%"},
                     call.cause.Message());
    }
    std::cout << table.Render() << '\n';
}

} // namespace

Result<ExitStatus> TuneCommand(const TuneOptions &options)
{
    MKI_RETURN_IF_ERROR(CheckSeconds(options.seconds));
    ClearTuning(); // the default to beat is that of an untuned library
    MKI_ASSIGN_OR_RETURN(const std::vector<Case> cases, SelectCases(options, CaseUse::RUN));
    MKI_ASSIGN_OR_RETURN(const Target target, FindTarget(options));
    MKI_RETURN_IF_ERROR(ReadEarlier(options.outFile).GetStatus());
    MKI_RETURN_IF_ERROR(CheckWritable(options.outFile));

    std::vector<TunedCall> tuned;
    for (size_t i = 0; i < cases.size(); ++i) {
        const Progress progress(i, cases.size(), cases[i].Label());
        TuneCase(cases[i], target, options.seconds, tuned);
    }
    const Status written = [&]() -> Status {
        MKI_ASSIGN_OR_RETURN(Tuning tuning, ReadEarlier(options.outFile)); // again: another run may have added to it
        Merge(tuned, Hardware::Of(target), tuning);
        return WriteTuning(options.outFile, tuning);
    }();

    const auto count = [&tuned](TuneOutcome outcome) {
        return std::ranges::count(tuned, outcome, &TunedCall::outcome);
    };
    if (options.json) {
        PrintJson(JsonArrayOf(tuned, TunedToJson));
    } else {
        PrintTable(tuned);
        std::cout << CountOf(tuned.size(), "call") << ": " << count(TuneOutcome::TUNED) << " tuned for "
                  << ToString(Hardware::Of(target)) << (written.Ok() ? ", in " + Printable(options.outFile) : "")
                  << '\n';
    }
    MKI_RETURN_IF_ERROR(written); // reported last, so that the results are printed anyway
    return count(TuneOutcome::ERROR) != 0 ? ExitStatus::CASE_FAILED : ExitStatus::SUCCESS;
}

} // namespace Mki::Tools
