#pragma once

// One description of a call, for tests, selection queries and benchmarks. docs/use/case-format.md has the file format.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mki/export.h"
#include "mki/launch_param.h"
#include "op_desc/json.h"
#include "op_desc/tensor_spec.h"

namespace Mki {

inline constexpr int64_t kCaseFormatVersion = 1;

/// The axes along which a call is a batch of independent rows.
struct MKI_API BatchAxes {
    std::vector<std::optional<size_t>> inputs = {}; ///< None for an input that all rows share. Empty for no batch.
    size_t output = 0;                              ///< Of every output.

    /// The number of rows, or why the axes do not fit that call. An input's extent may also be 1.
    Result<int64_t> SizeIn(const LaunchParam &call) const;
};

struct ProgramCase;

struct MKI_API Case {
    std::string name = {};
    std::string note = {};
    std::string opName = {};
    Any param = {};
    std::vector<TensorSpec> inTensors = {};
    std::vector<TensorSpec> outTensors = {}; ///< The expected outputs. With none, the golden decides.
    std::optional<ErrorCode> expectError = {};
    std::optional<double> atol = {};
    std::optional<double> rtol = {};
    int64_t seed = 0;
    std::string kernel = {}; ///< A pin.
    Dims tile = {};          ///< Over the axes of output 0.
    Promises require = {};
    std::vector<std::pair<size_t, size_t>> inPlace = {}; ///< `{output, input}` pairs that are the same view.
    std::vector<Dims> outStrides = {};                   ///< Empty ones are row-major.
    int64_t outOffset = 0; ///< Elements by which each output lies past an aligned address.
    BatchAxes batchAxes = {};
    std::optional<int32_t> threads = {};
    std::optional<int64_t> cacheBytes = {}; ///< Plans for caches no larger than this.
    std::optional<double> minSpeedup = {};
    /// Set if the case is a whole program, which op_desc/program_case.h describes. It then has no `opName`.
    std::shared_ptr<const ProgramCase> program = {};
    Json recorded = {};          ///< What a recording saw of the call. It changes nothing.
    std::string incomplete = {}; ///< What a recording had to leave out. Such a case can be planned, but not run.
    std::string origin = {};     ///< `file:line:column` of a case that was read. It is not written.

    /// The name, or else what best stands for it in a report.
    const std::string &Label() const;
};

/// What cases are read for. Planning needs no elements, so there any tensor may lack a source.
enum class CaseUse : uint8_t { RUN, PLAN };

/// Reads one case or a list of them. `path` names the text in errors, and tensor files are relative to its folder.
/// A call that the library would refuse is no error here.
MKI_API Result<std::vector<Case>> ParseCases(std::string_view text, const std::filesystem::path &path = "text",
                                             CaseUse use = CaseUse::RUN);
/// The file itself, or every .json file in a folder and below it but for tuning files, in the order of their names.
MKI_API Result<std::vector<std::filesystem::path>> ListCaseFiles(const std::filesystem::path &path);
/// Reads all of those.
MKI_API Result<std::vector<Case>> ReadCases(const std::filesystem::path &path, CaseUse use = CaseUse::RUN);

/// `ParseCases` reads the `ToString` of this back to the same case.
MKI_API Json ToJson(const Case &described);

/// The call with its outputs inferred, and no memory. On a CPU, the case's `threads` replaces the target's.
MKI_API Result<LaunchParam> DescribeCall(const Case &described, const Target &target = Target::Cpu());

/// The inputs, in host memory.
MKI_API Result<std::vector<OwnedTensor>> MaterializeInputs(const Case &described);

} // namespace Mki
