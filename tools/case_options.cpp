#include "tools/case_options.h"

#include <algorithm>
#include <iterator>

#include "test_utils/ranks.h"
#include "tools/printable.h"

namespace Mki::Tools {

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
    std::vector<Case> cases;
    for (const std::string &path : options.paths) {
        MKI_ASSIGN_OR_RETURN(std::vector<Case> read, ReadCases(path, use));
        std::ranges::move(read, std::back_inserter(cases));
    }
    if (cases.empty()) {
        return Fail(ErrorCode::NOT_FOUND, "the files hold no cases");
    }
    return FilterCases(std::move(cases), options.filter);
}

Result<std::vector<Case>> FilterCases(std::vector<Case> cases, std::string_view filter)
{
    const size_t dropped =
        std::erase_if(cases, [&](const Case &each) { return !ContainsIgnoringCase(each.Label(), filter); });
    if (cases.empty()) {
        return Fail(ErrorCode::NOT_FOUND, "no name has \"", filter, "\" in it, of ", dropped, " read");
    }
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    MKI_RETURN_IF_ERROR(world->Verify(CountOf(cases.size(), "case")));
    std::ranges::for_each(cases, Test::FitToJob);
    return cases;
}

Result<Target> FindTarget(const CaseOptions &options)
{
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(options.device));
    return device.IsCpu() && options.threads != 0 ? Target::Cpu(options.threads) : Target::Of(device);
}

} // namespace Mki::Tools
