#include <iostream>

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

void PrintCandidates(const Case &described, const Explanation &explanation, bool allRows)
{
    const OperationSpec &spec = AutoGen::GetOpByName(described.opName)->GetSpec();
    Table table({{"kernel"}, {"verdict"}, {"reason"}});
    size_t folded = 0;
    for (const Candidate &candidate : explanation.candidates) {
        const int64_t variant = candidate.row->signature.variant;
        if (allRows || variant == Signature::kAnyVariant || variant == spec.variantOf(described.param)) {
            table.AddRow({candidate.row->name, VerdictOf(candidate, explanation), candidate.reason});
        } else {
            ++folded;
        }
    }
    std::cout << '\n' << table.Render(2);
    if (folded != 0) {
        std::cout << "  and " << CountOf(folded, "kernel") << " for another " << spec.variantField
                  << ", which --all lists\n";
    }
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
        Table tiling({{"tiling"}, {"value"}});
        for (const NamedValue &field : explanation.tiling) {
            tiling.AddRow({field.name, Spell(field.value)});
        }
        std::cout << "  chosen   " << KernelOn(explanation.chosen->name, device) << ", by "
                  << ToString(explanation.decidedBy) << TileAndTuningLines(explanation) << "\n  outputs  " << outputs
                  << "\n  scratch  " << CountOf(explanation.scratchBytes, "byte") << "\n\n"
                  << tiling.Render(2);
    }
    if (!explanation.candidates.empty()) {
        PrintCandidates(described, explanation, allRows);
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
