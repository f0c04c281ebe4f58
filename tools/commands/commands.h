#pragma once

// The subcommands. Each has its options here, its work in `<name>_command.cpp`, and its flags in main.cpp, which
// alone compiles CLI11. A failed `Status` means an unusable command line or file.

#include <cstdint>
#include <optional>
#include <string>

#include "mki/status.h"
#include "tools/bench/sweep.h"
#include "tools/commands/case_options.h"

namespace Mki::Tools {

enum class ExitStatus : uint8_t { SUCCESS = 0, CASE_FAILED = 1, UNUSABLE = 2 };

struct OpsOptions {
    std::string name;
    bool json = false;
};
Result<ExitStatus> OpsCommand(const OpsOptions &options);

struct RunOptions : CaseOptions {
    std::string saveFolder;
    std::string junitFile;
    std::string against;
    bool noCheck = false;
};
Result<ExitStatus> RunCommand(const RunOptions &options);

struct ExplainOptions : CaseOptions {
    std::string target;
    bool allRows = false;
    bool dot = false;
};
Result<ExitStatus> ExplainCommand(const ExplainOptions &options);

struct CheckOptions {
    std::string name;
    std::string filter;
    std::string device = "cpu";
    std::string against;
    int64_t seed = 0;
    int64_t effort = 1;
    std::string sizes; ///< `small` or `real`; empty leaves it to the device.
    bool json = false;
};
Result<ExitStatus> CheckCommand(const CheckOptions &options);

struct BenchOptions : CaseOptions {
    std::optional<double> seconds;
    bool sweeps = false; ///< Then `paths` names operations.
    SweepRequest sweep;
    std::string casesFile;
    std::string htmlFile;
    std::string svgFile;
};
Result<ExitStatus> BenchCommand(const BenchOptions &options);

struct TuneOptions : CaseOptions {
    std::string outFile = "tuning.json";
    double seconds = 0.5;
};
Result<ExitStatus> TuneCommand(const TuneOptions &options);

} // namespace Mki::Tools
