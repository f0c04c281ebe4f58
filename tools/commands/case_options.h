#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mki/target.h"
#include "op_desc/case.h"

namespace Mki::Tools {

/// What every subcommand that reads cases takes.
struct CaseOptions {
    std::vector<std::string> paths;
    std::string filter;
    std::string device = "cpu";
    int32_t threads = 0; ///< 0 for OpenMP's count.
    bool json = false;
};

struct UnusableFile {
    std::string path;
    Status cause;
};

/// What `--filter` asks of a name.
bool ContainsIgnoringCase(std::string_view text, std::string_view part);

/// Returns the cases of every path that pass the filter. Finding none is an error, so that a typo does not look like
/// success.
Result<std::vector<Case>> SelectCases(const CaseOptions &options, CaseUse use);
/// The same, but a file that cannot be used goes to `unusable`, and then there may be no case.
Result<std::vector<Case>> SelectUsableCases(const CaseOptions &options, CaseUse use,
                                            std::vector<UnusableFile> &unusable);
/// The same for cases at hand. Only if one is a collective does the process join an MPI job.
Result<std::vector<Case>> FilterCases(std::vector<Case> cases, std::string_view filter);

/// The device with that thread count, or the DEVICE_ERROR of an absent one.
Result<Target> FindTarget(const CaseOptions &options);

} // namespace Mki::Tools
