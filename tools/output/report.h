#pragma once

// What happened to each case, for people, scripts and CI servers.

#include <span>
#include <string>

#include "op_desc/json.h"
#include "test_utils/case_runner.h"
#include "tools/commands/commands.h"

namespace Mki::Tools {

struct CaseReport {
    std::string name;
    std::string opName;
    Device device;
    Test::CaseResult result; ///< Without its outputs.
    std::string origin = {}; ///< As `Case` has it.
    std::string saved = {};
    double seconds = 0;

    static CaseReport Of(const Case &described, const Device &device, Test::CaseResult result);

    /// As `OUT_OF_RANGE: message`, for a case that did not pass; otherwise empty.
    std::string Complaint() const;
};

/// As `MulF16Kernel@cpu`; empty for no kernel.
std::string KernelOn(const std::string &kernel, const Device &device);

/// Null for empty text.
Json TextOrNull(const std::string &text);
Json::Object ToMembers(const CaseReport &report);
void PrintJson(const Json &json);

/// As `3 cases: 2 pass, 1 fail`.
std::string CountStatuses(std::span<const CaseReport> reports);
/// A table with a closing count, or JSON.
void PrintReports(std::span<const CaseReport> reports, bool asJson);
ExitStatus ExitStatusOf(std::span<const CaseReport> reports);

} // namespace Mki::Tools
