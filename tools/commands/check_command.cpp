#include <algorithm>
#include <iostream>
#include <map>

#include "asdops/registry.h"
#include "op_desc/param_json.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/reference.h"
#include "test_utils/sweep.h"
#include "tools/commands/commands.h"
#include "tools/output/crash_note.h"
#include "tools/output/printable.h"
#include "tools/output/progress.h"
#include "tools/output/report.h"
#include "tools/output/table.h"

namespace Mki::Tools {
namespace {

using Test::CaseStatus;

struct CheckedKernel {
    const Operation *operation = nullptr;
    const KernelRow *kernel = nullptr;
    Test::SweepResult result = {};

    bool IsBad() const { return result.status == CaseStatus::FAIL || result.status == CaseStatus::ERROR; }
};

// `name` is an operation, or else a kernel.
Result<std::vector<CheckedKernel>> SelectKernels(const CheckOptions &options)
{
    const Result<Operation *> named = FindOperation(options.name);
    std::vector<CheckedKernel> rows;
    for (const Operation *operation : GetOperations()) {
        for (const KernelRow &kernel : operation->GetSpec().kernels) {
            if (options.name.empty() ||
                (named.Ok() ? *named == operation : EqualsIgnoringCase(kernel.name, options.name))) {
                rows.push_back({operation, &kernel});
            }
        }
    }
    if (rows.empty()) {
        return named.GetStatus();
    }
    const size_t dropped = std::erase_if(
        rows, [&](const CheckedKernel &row) { return !ContainsIgnoringCase(row.kernel->name, options.filter); });
    if (rows.empty()) {
        return Fail(ErrorCode::NOT_FOUND, "no kernel has \"", options.filter, "\" in its name, of ", dropped);
    }
    return rows;
}

// The host runner has three multiprocessors, and the smallest MIG slice of a GPU has more than ten.
bool IsRealGpu(const Target &target)
{
    constexpr int32_t kMinMultiprocessors = 8;
    return !target.IsCpu() && target.workers >= kMinMultiprocessors;
}

Json RowToJson(const CheckedKernel &row, const Device &device)
{
    const Test::SweepResult &result = row.result;
    Json::Object members = ToMembers({.name = StrCat(row.operation->GetName(), "/", row.kernel->name),
                                      .opName = std::string(row.operation->GetName()),
                                      .device = device,
                                      .result = {result.status, row.kernel->name, result.cause}});
    members.push_back({"cases", result.cases});
    members.push_back({"tested", ToJson(result.tested)});
    members.push_back({"case", result.failure ? ToJson(*result.failure) : Json()});
    return members;
}

void PrintOperations(std::span<const CheckedKernel> rows)
{
    Table table({{"status"}, {"operation"}, {"kernels"}, {"cases"}, {"promises tested"}});
    for (auto row = rows.begin(); row != rows.end();) {
        const Operation *operation = row->operation;
        CaseStatus status = CaseStatus::SKIP;
        Test::SweepResult total;
        size_t kernels = 0;
        for (; row != rows.end() && row->operation == operation; ++row) {
            if (row->result.status != CaseStatus::SKIP) {
                status = row->IsBad() || status == CaseStatus::FAIL ? CaseStatus::FAIL : CaseStatus::PASS;
                ++kernels;
            }
            total.cases += row->result.cases;
            total.tested = {total.tested, row->result.tested};
        }
        table.AddRow({ToString(status), std::string(operation->GetName()), ToString(kernels), ToString(total.cases),
                      ToString(total.tested)});
    }
    std::cout << table.Render();
}

void PrintRows(std::span<const CheckedKernel> rows, const Device &device)
{
    std::map<CaseStatus, size_t> counts;
    for (const CheckedKernel &row : rows) {
        const Test::SweepResult &result = row.result;
        ++counts[result.status];
        if (result.status != CaseStatus::PASS) {
            std::cout << Printable(StrCat(result.status, " ", KernelOn(row.kernel->name, device), ": ",
                                          result.cause.Message()))
                      << '\n';
        }
        if (result.failure) {
            std::cout << ToString(ToJson(*result.failure)) << "\n\n";
        }
    }
    PrintOperations(rows);
    std::string list;
    for (const auto &[status, count] : counts) {
        AppendTo(list, StrCat(count, " ", status));
    }
    std::cout << '\n' << CountOf(rows.size(), "kernel") << ": " << list << '\n';
}

} // namespace

Result<ExitStatus> CheckCommand(const CheckOptions &options)
{
    MKI_ASSIGN_OR_RETURN(std::vector<CheckedKernel> rows, SelectKernels(options));
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(options.device));
    MKI_ASSIGN_OR_RETURN(const Target target, Target::Of(device));
    if (std::ranges::any_of(rows,
                            [](const CheckedKernel &row) { return Test::NamesCollective(row.operation->GetName()); })) {
        MKI_RETURN_IF_ERROR(JoinAsRank());
    }
    CrashNote crashNote;
    const auto noteCase = [&crashNote](const Case &next) {
        crashNote.Set(StrCat("mki: this case crashed:\n", ToJson(next), "\n"));
    };
    const Test::SweepOptions sweep = {.target = target,
                                      .against = options.against.empty() ? Test::CheckAgainst::EXPECTED
                                                                         : Test::CheckAgainst::CPU,
                                      .seed = options.seed,
                                      .effort = options.effort,
                                      .realSizes = options.sizes.empty() ? IsRealGpu(target) : options.sizes == "real",
                                      .onCase = noteCase};
    for (size_t i = 0; i < rows.size(); ++i) {
        const Progress progress(i, rows.size(), rows[i].kernel->name);
        rows[i].result = Test::SweepRow(*rows[i].operation, *rows[i].kernel, sweep);
        if (rows[i].result.status == CaseStatus::ERROR && !Test::LoadGoldens().Ok()) {
            return Fail(ErrorCode::UNSUPPORTED, Test::LoadGoldens().Message(), "; --against cpu does without it");
        }
    }
    if (options.json) {
        PrintJson(JsonArrayOf(rows, [&device](const CheckedKernel &row) { return RowToJson(row, device); }));
    } else {
        PrintRows(rows, device);
    }
    return std::ranges::any_of(rows, &CheckedKernel::IsBad) ? ExitStatus::CASE_FAILED : ExitStatus::SUCCESS;
}

} // namespace Mki::Tools
