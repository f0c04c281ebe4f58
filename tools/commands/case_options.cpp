#include "tools/commands/case_options.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "op_desc/program_case.h"
#include "test_utils/harness/ranks.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

// Whether the launcher started this very process. A command in a rank's script has the same variables, but is not a
// rank.
bool IsStartedByLauncher()
{
    const char *connection = std::getenv("PMI_FD");
    const int descriptor = connection != nullptr ? static_cast<int>(std::strtol(connection, nullptr, 10)) : -1;
    ucred launcher = {};
    socklen_t size = sizeof(launcher);
    return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &launcher, &size) == 0 && launcher.pid == getppid();
}

bool HasCollective(const Case &described)
{
    if (described.program == nullptr || !Communicator::IsInJob()) {
        return Test::NamesCollective(described.opName);
    }
    const auto explained = described.program->program.Explain({}, described.program->tokens);
    return explained.Ok()
               ? std::ranges::any_of(explained->nodes,
                                     [](const auto &node) { return Test::IsCollective(node.call.GetParam()); })
               : IsStartedByLauncher();
}

} // namespace

bool ContainsIgnoringCase(std::string_view text, std::string_view part)
{
    for (size_t start = 0; start + part.size() <= text.size(); ++start) {
        if (EqualsIgnoringCase(text.substr(start, part.size()), part)) {
            return true;
        }
    }
    return false;
}

Result<std::vector<Case>> SelectCases(const CaseOptions &options, CaseUse use)
{
    std::vector<UnusableFile> unusable;
    Result<std::vector<Case>> cases = SelectUsableCases(options, use, unusable);
    return unusable.empty() ? std::move(cases) : unusable.front().cause;
}

Result<std::vector<Case>> SelectUsableCases(const CaseOptions &options, CaseUse use,
                                            std::vector<UnusableFile> &unusable)
{
    std::vector<Case> cases;
    for (const std::string &path : options.paths) {
        const Result<std::vector<std::filesystem::path>> files = ListCaseFiles(path);
        if (!files.Ok()) {
            unusable.push_back({path, files.GetStatus()});
            continue;
        }
        for (const std::filesystem::path &file : *files) {
            if (Result<std::vector<Case>> read = ReadCases(file, use); read.Ok()) {
                std::ranges::move(*read, std::back_inserter(cases));
            } else {
                unusable.push_back({file.string(), read.GetStatus()});
            }
        }
    }
    if (unusable.empty()) {
        return cases.empty() ? Fail(ErrorCode::NOT_FOUND, "the files hold no cases")
                             : FilterCases(std::move(cases), options.filter);
    }
    // The file may hold a collective, for which the other ranks would wait for ever.
    if (IsStartedByLauncher() || std::ranges::any_of(cases, HasCollective)) {
        MKI_RETURN_IF_ERROR(JoinAsRank());
    }
    if (Test::JobSize() > 1) {
        return unusable.front().cause;
    }
    Result<std::vector<Case>> kept = FilterCases(std::move(cases), options.filter);
    return kept.Ok() ? std::move(kept) : std::vector<Case>();
}

Result<std::vector<Case>> FilterCases(std::vector<Case> cases, std::string_view filter)
{
    const size_t dropped =
        std::erase_if(cases, [&](const Case &each) { return !ContainsIgnoringCase(each.Label(), filter); });
    if (cases.empty()) {
        return Fail(ErrorCode::NOT_FOUND, "no name has \"", filter, "\" in it, of ", dropped, " read");
    }
    if (std::ranges::any_of(cases, HasCollective)) {
        MKI_RETURN_IF_ERROR(JoinAsRank());
    }
    MKI_RETURN_IF_ERROR(Communicator::JoinedWorld().Verify(CountOf(cases.size(), "case")));
    std::ranges::for_each(cases, Test::FitToJob);
    return cases;
}

Result<Target> FindTarget(const CaseOptions &options)
{
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(options.device));
    return device.IsCpu() && options.threads != 0 ? Target::Cpu(options.threads) : Target::Of(device);
}

} // namespace Mki::Tools
