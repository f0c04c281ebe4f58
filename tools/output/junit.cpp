#include "tools/output/junit.h"

#include <algorithm>
#include <map>

#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

using Test::CaseStatus;

template <class T> std::string Attribute(std::string_view name, const T &value)
{
    return StrCat(" ", name, "=\"", AsMarkup(StrCat(value)), "\"");
}

// Of `file:line:column`, or of a file alone.
std::string PlaceAttributes(const std::string &origin)
{
    const std::string_view place(origin.data(), std::min(origin.rfind(':'), origin.size()));
    const size_t colon = place.rfind(':');
    const std::string_view line = colon == std::string_view::npos ? "" : place.substr(colon + 1);
    if (line.empty() || line.find_first_not_of("0123456789") != std::string_view::npos) {
        return origin.empty() ? "" : Attribute("file", origin);
    }
    return Attribute("file", place.substr(0, colon)) + Attribute("line", line);
}

// The element inside a <testcase>; a pass has none.
std::string_view ChildOf(CaseStatus status)
{
    switch (status) {
    case CaseStatus::PASS: return "";
    case CaseStatus::FAIL: return "failure";
    case CaseStatus::ERROR: return "error";
    case CaseStatus::SKIP:
    case CaseStatus::RAN: break;
    }
    return "skipped";
}

} // namespace

std::string ToJunit(std::span<const CaseReport> reports)
{
    std::string cases;
    std::map<std::string_view, size_t> counts;
    for (const CaseReport &report : reports) {
        const std::string_view element = ChildOf(report.result.status);
        ++counts[element];
        cases += StrCat("    <testcase", Attribute("name", report.name), Attribute("classname", report.opName),
                        PlaceAttributes(report.origin), Attribute("time", Fixed(report.seconds, 3)), ">");
        if (!element.empty()) {
            const std::string message = report.result.cause.Ok() ? "it ran unchecked" : report.Complaint();
            cases += StrCat("<", element, Attribute("message", message), "/>");
        }
        cases += "</testcase>\n";
    }
    return StrCat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"mki\"",
                  Attribute("tests", reports.size()), Attribute("failures", counts["failure"]),
                  Attribute("errors", counts["error"]), Attribute("skipped", counts["skipped"]), ">\n", cases,
                  "  </testsuite>\n</testsuites>\n");
}

} // namespace Mki::Tools
