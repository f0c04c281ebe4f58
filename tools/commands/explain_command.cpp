#include <algorithm>
#include <iostream>
#include <map>
#include <utility>

#include "asdops/registry.h"
#include "op_desc/json/operation_json.h"
#include "op_desc/json/program_json.h"
#include "tools/commands/commands.h"
#include "tools/commands/explain_program.h"
#include "tools/output/printable.h"
#include "tools/output/report.h"
#include "tools/output/table.h"

namespace Mki::Tools {
namespace {

Explanation ExplainCase(const Case &described, const Result<Target> &target)
{
    const Result<LaunchParam> call = target.Ok() ? DescribeCall(described, *target) : target.GetStatus();
    if (!call.Ok()) {
        return {.status = call.GetStatus(), .decidedBy = described.kernel.empty() ? DecidedBy::ORDER : DecidedBy::PIN};
    }
    return AutoGen::GetOpByName(described.opName)->Explain(*call);
}

std::string VerdictOf(const Candidate &candidate, const Explanation &explanation)
{
    if (candidate.row == explanation.chosen) {
        return "chosen";
    }
    return candidate.accepted ? "accepts" : "refuses";
}

void PrintEverything(const Explanation &explanation)
{
    Table tiling({{"tiling"}, {"value"}});
    for (const NamedValue &field : explanation.tiling) {
        tiling.AddRow({field.name, Spell(field.value)});
    }
    Table kernels({{"kernel"}, {"verdict"}, {"reason"}});
    for (const Candidate &candidate : explanation.candidates) {
        kernels.AddRow({candidate.row->name, VerdictOf(candidate, explanation), candidate.reason});
    }
    std::cout << (explanation.tiling.empty() ? "" : '\n' + tiling.Render(2))
              << (explanation.candidates.empty() ? "" : '\n' + kernels.Render(2));
}

// Each group is a line with its first kernel. Those that are for another function, dtype or format come last, together.
void PrintOthersByReason(const Case &described, const Explanation &explanation)
{
    struct Group {
        std::string reason;
        std::string first;
        size_t count = 0;
    };
    const OperationSpec &spec = AutoGen::GetOpByName(described.opName)->GetSpec();
    std::vector<Group> groups;
    size_t unrelated = 0;
    for (const Candidate &candidate : explanation.candidates) {
        const int64_t variant = candidate.row->signature.variant;
        const bool isOtherFunction = variant != Signature::kAnyVariant && variant != spec.variantOf(described.param);
        const std::string reason = candidate.accepted ? "it accepts the call too" : candidate.reason;
        const bool isOtherType =
            reason.starts_with("input ") || reason.starts_with("output ") || reason.starts_with("the format of ");
        if (isOtherFunction || (isOtherType && explanation.chosen != nullptr)) {
            ++unrelated;
        } else if (candidate.row != explanation.chosen) {
            const auto group = std::ranges::find(groups, reason, &Group::reason);
            ++(group != groups.end() ? *group : groups.emplace_back(reason, candidate.row->name)).count;
        }
    }
    const char *label = "  others   ";
    const auto print = [&](const auto &...parts) {
        std::cout << StrCat(std::exchange(label, "           "), parts..., "\n");
    };
    for (const auto &[reason, first, count] : groups) {
        print(first, count > 1 ? StrCat(" and ", count - 1, " more") : "", ": ", Printable(reason));
    }
    if (unrelated != 0) {
        print(CountOf(unrelated, "kernel"), " for other functions, dtypes or formats, which --all lists");
    }
}

// The tiling's `WorkSplit`s and `LaunchShape`s, which are known by their fields.
std::string DescribeWork(const Explanation &explanation)
{
    std::map<std::string, std::string> fields;
    for (const NamedValue &field : explanation.tiling) {
        fields[field.name] = Spell(field.value);
    }
    std::string work;
    for (const NamedValue &field : explanation.tiling) {
        const std::string stem = field.name.substr(0, field.name.rfind('.') + 1);
        const std::string name = stem.empty() ? "" : stem.substr(0, stem.size() - 1) + ": ";
        const auto count = [&](const char *key, const char *what) {
            return CountOf(std::stoull(fields[stem + key]), what);
        };
        if (fields[field.name] == "0") {
            continue;
        }
        if (field.name == stem + "tasks") {
            const std::string items = fields.contains(stem + "items") ? count("items", "item") + " in " : "";
            AppendTo(work, StrCat(name, items, count("tasks", "task")), "; ");
        } else if (field.name == stem + "grid" && fields.contains(stem + "block")) {
            AppendTo(work, name + count("grid", "block") + " of " + count("block", "thread"), "; ");
        }
    }
    return work.empty() ? "" : "\n  work     " + work;
}

std::string_view WhyChosen(DecidedBy decidedBy)
{
    return decidedBy == DecidedBy::PIN      ? "the call names it"
           : decidedBy == DecidedBy::TUNING ? "a tuning file names it"
                                            : "it is the first that accepts the call";
}

// Each starts with a line break.
std::string TileAndTuningLines(const Explanation &explanation)
{
    std::string tile = explanation.tile.empty() ? "" : ToString(explanation.tile);
    if (!explanation.tileNote.empty()) {
        AppendTo(tile, explanation.tileNote, "; ");
    }
    return (explanation.tuningNote.empty() ? "" : "\n  tuning   " + explanation.tuningNote) +
           (tile.empty() ? "" : "\n  tile     " + tile);
}

void PrintExplanation(const Case &described, const Device &device, const Explanation &explanation, bool allRows)
{
    std::cout << Printable(described.Label()) << '\n';
    if (explanation.chosen == nullptr) {
        std::cout << "  refused  " << Printable(explanation.status.ToString()) << '\n';
    } else {
        std::string outputs;
        for (const TensorDesc &desc : explanation.outTensors) {
            AppendTo(outputs, ToString(desc));
        }
        std::cout << "  chosen   " << KernelOn(explanation.chosen->name, device) << ", by "
                  << ToString(explanation.decidedBy) << ": " << WhyChosen(explanation.decidedBy)
                  << TileAndTuningLines(explanation) << DescribeWork(explanation) << "\n  outputs  " << outputs
                  << "\n  scratch  " << CountOf(explanation.scratchBytes, "byte") << '\n';
    }
    if (allRows) {
        PrintEverything(explanation);
    } else if (!explanation.candidates.empty()) {
        PrintOthersByReason(described, explanation);
    }
    std::cout << '\n';
}

// These print, or add to `objects` for JSON, and return why the case was refused.
Status ReportCall(const Case &described, const Result<Target> &target, const Device &device,
                  const ExplainOptions &options, Json::Array &objects)
{
    const Explanation explanation = ExplainCase(described, target);
    if (options.json) {
        Json::Object members = Detail::ExplanationToJson(explanation, device);
        members.insert(members.begin(), {"name", described.Label()});
        objects.emplace_back(std::move(members));
    } else {
        PrintExplanation(described, device, explanation, options.allRows);
    }
    return explanation.status;
}

Status ReportProgram(const Case &described, const Result<Target> &target, const Device &device,
                     const ExplainOptions &options, Json::Array &objects)
{
    const Result<ProgramExplanation> program = target.Ok() ? ExplainProgram(described, *target) : target.GetStatus();
    if (options.json) {
        objects.push_back(Detail::ProgramToJson(described, device, program));
    } else if (options.dot && program.Ok()) {
        std::cout << ToDot(*program);
    } else {
        (options.dot ? std::cerr : std::cout) << DescribeProgram(described, device, program);
    }
    return program.GetStatus();
}

} // namespace

Result<ExitStatus> ExplainCommand(const ExplainOptions &options)
{
    Result<Target> target = FindTarget(options);
    if (!options.target.empty()) {
        MKI_ASSIGN_OR_RETURN(const Target named, Target::Named(options.target));
        target = named.IsCpu() ? target : named; // keeps --threads
    }
    MKI_ASSIGN_OR_RETURN(const Device device, target.Ok() ? target->device : Device::Parse(options.device));
    MKI_ASSIGN_OR_RETURN(std::vector<Case> cases, SelectCases(options, CaseUse::PLAN));
    if (options.dot) {
        std::erase_if(cases, [](const Case &described) { return described.program == nullptr; });
        if (options.json || cases.empty()) {
            return InvalidArgument(options.json ? "--dot excludes --json" : "--dot draws programs, and there are none");
        }
    }

    Json::Array objects;
    size_t planned = 0;
    size_t unexpected = 0;
    for (const Case &described : cases) {
        const Status status =
            (described.program != nullptr ? ReportProgram : ReportCall)(described, target, device, options, objects);
        if (status.Ok()) {
            ++planned;
        } else if (status.Code() != described.expectError) {
            ++unexpected;
        }
    }
    if (options.json) {
        PrintJson(std::move(objects));
    } else if (!options.dot) {
        const size_t expected = cases.size() - planned - unexpected;
        std::cout << CountOf(cases.size(), "case") << ": " << planned << " planned"
                  << (expected != 0 ? StrCat(", ", expected, " refused as expected") : "")
                  << (unexpected != 0 ? StrCat(", ", unexpected, " refused") : "") << '\n';
    }
    return unexpected != 0 ? ExitStatus::CASE_FAILED : ExitStatus::SUCCESS;
}

} // namespace Mki::Tools
