#include <cctype>
#include <chrono>
#include <filesystem>

#include "op_desc/files.h"
#include "op_desc/program_case.h"
#include "op_desc/tensor_file.h"
#include "test_utils/ranks.h"
#include "tools/commands.h"
#include "tools/junit.h"
#include "tools/progress.h"

namespace Mki::Tools {
namespace {

// As `007-broadcast-multiply.safetensors`. The number keeps cases of one name apart, and no name can leave the folder.
std::string SavedName(size_t number, const Case &described)
{
    constexpr size_t kDigits = 3;
    constexpr size_t kLongestName = 80;
    std::string name = ToString(number);
    name.insert(0, kDigits - std::min(kDigits, name.size()), '0');
    bool startsWord = true;
    for (const char letter : (described.name.empty() ? described.opName : described.name).substr(0, kLongestName)) {
        const bool isKept = std::isalnum(static_cast<unsigned char>(letter)) != 0;
        if (isKept) {
            name.append(startsWord ? "-" : "").push_back(letter);
        }
        startsWord = !isKept;
    }
    return name + ".safetensors";
}

Status SaveOutputs(const std::filesystem::path &path, const Case &described, std::span<const Test::HostTensor> outputs)
{
    std::vector<NamedTensor> tensors;
    std::vector<Test::HostTensor> plain;
    for (const Tensor &output : outputs) {
        MKI_ASSIGN_OR_RETURN(plain.emplace_back(), Test::Unpacked(output));
        const size_t number = tensors.size();
        tensors.push_back(
            {described.program ? described.program->resultNames[number] : StrCat("out", number), plain.back()});
    }
    return WriteSafetensors(path, tensors);
}

std::filesystem::path OwnFolderIn(const std::filesystem::path &folder)
{
    return Test::JobRank() == 0 ? folder : folder / StrCat("rank-", Test::JobRank());
}

Test::CheckAgainst ChooseCheck(const RunOptions &options)
{
    if (options.noCheck) {
        return Test::CheckAgainst::NOTHING;
    }
    return options.against.empty() ? Test::CheckAgainst::EXPECTED : Test::CheckAgainst::CPU;
}

} // namespace

Result<ExitStatus> RunCommand(const RunOptions &options)
{
    using Clock = std::chrono::steady_clock;
    MKI_ASSIGN_OR_RETURN(const Device device, Device::Parse(options.device));
    MKI_ASSIGN_OR_RETURN(const std::vector<Case> cases, SelectCases(options, CaseUse::RUN));
    const Result<Target> target = FindTarget(options);
    std::vector<CaseReport> reports;
    Status saving;
    for (const Case &described : cases) {
        const Progress progress(reports.size(), cases.size(), described.Label());
        const Clock::time_point start = Clock::now();
        const Test::CaseResult result = Test::OnEveryRank([&] {
            return target.Ok() ? Test::RunCase(described, *target, ChooseCheck(options))
                               : Test::JudgeRefusal(described, target.GetStatus());
        });
        CaseReport &report = reports.emplace_back(CaseReport::Of(described, device, result));
        report.seconds = std::chrono::duration<double>(Clock::now() - start).count();
        if (!options.saveFolder.empty() && !result.outputs.empty() && saving.Ok()) {
            const auto path = OwnFolderIn(options.saveFolder) / SavedName(reports.size(), described);
            saving = SaveOutputs(path, described, result.outputs);
            report.saved = saving.Ok() ? path.string() : "";
        }
    }
    // A file that cannot be written does not cost the results.
    PrintReports(reports, options.json);
    if (!options.junitFile.empty() && Test::JobRank() == 0) {
        MKI_RETURN_IF_ERROR(WriteFile(options.junitFile, ToJunit(reports)));
    }
    MKI_RETURN_IF_ERROR(saving);
    return ExitStatusOf(reports);
}

} // namespace Mki::Tools
