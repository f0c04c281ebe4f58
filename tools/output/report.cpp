#include "tools/output/report.h"

#include <algorithm>
#include <iostream>
#include <map>

#include "op_desc/json/operation_json.h"
#include "tools/output/printable.h"
#include "tools/output/table.h"

namespace Mki::Tools {

using Test::CaseStatus;

CaseReport CaseReport::Of(const Case &described, const Device &device, Test::CaseResult result)
{
    result.outputs.clear();
    return {described.Label(), described.opName, device, std::move(result), described.origin};
}

std::string CaseReport::Complaint() const
{
    if (result.cause.Ok() || result.status == CaseStatus::PASS) {
        return "";
    }
    return result.IsBad() ? result.cause.ToString() : result.cause.Message();
}

std::string KernelOn(const std::string &kernel, const Device &device)
{
    return kernel.empty() ? "" : StrCat(kernel, "@", device.kind);
}

Json TextOrNull(const std::string &text) { return text.empty() ? Json() : Json(text); }

Json::Object ToMembers(const CaseReport &report)
{
    Json::Object members = {{"name", report.name},
                            {"status", ToString(report.result.status)},
                            {"kernel", TextOrNull(report.result.kernel)},
                            {"device", ToString(report.device)}};
    Detail::AddCause(members, report.result.cause);
    return members;
}

void PrintJson(const Json &json) { std::cout << ToString(json) << '\n'; }

std::string CountStatuses(std::span<const CaseReport> reports)
{
    std::map<CaseStatus, size_t> counts;
    for (const CaseReport &report : reports) {
        ++counts[report.result.status];
    }
    std::string list;
    for (const auto &[status, count] : counts) {
        AppendTo(list, StrCat(count, " ", status));
    }
    return StrCat(CountOf(reports.size(), "case"), ": ", list);
}

void PrintReports(std::span<const CaseReport> reports, bool asJson)
{
    if (asJson) {
        PrintJson(JsonArrayOf(reports, [](const CaseReport &report) {
            Json::Object members = ToMembers(report);
            members.push_back({"saved", TextOrNull(report.saved)});
            return members;
        }));
        return;
    }
    Table table({{"status"}, {"case"}, {"kernel"}, {"expected error"}, {"saved"}});
    for (const CaseReport &report : reports) {
        const Test::CaseResult &result = report.result;
        const bool gaveExpectedError = result.status == CaseStatus::PASS && !result.cause.Ok();
        table.AddRow({ToString(result.status), report.name, KernelOn(result.kernel, report.device),
                      gaveExpectedError ? ToString(result.cause.Code()) : "", report.saved},
                     report.Complaint());
    }
    std::cout << table.Render() << '\n' << CountStatuses(reports) << '\n';
}

ExitStatus ExitStatusOf(std::span<const CaseReport> reports)
{
    const bool isBad = std::ranges::any_of(reports, [](const CaseReport &report) { return report.result.IsBad(); });
    return isBad ? ExitStatus::CASE_FAILED : ExitStatus::SUCCESS;
}

} // namespace Mki::Tools
