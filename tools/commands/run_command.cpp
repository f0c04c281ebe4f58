#include <algorithm>
#include <cctype>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <set>

#include "op_desc/files.h"
#include "op_desc/program_case.h"
#include "op_desc/tensor_file.h"
#include "test_utils/harness/ranks.h"
#include "tools/commands/commands.h"
#include "tools/output/junit.h"
#include "tools/output/printable.h"
#include "tools/output/progress.h"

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

Status CheckJunitFile(const std::string &path)
{
    return CheckReplaceable(path, "a JUnit report", [](std::string_view start) {
        return start.starts_with("<") && start.find("<testsuite") != std::string_view::npos;
    });
}

// The tensor files that the cases read, which `--save` must not replace.
std::set<std::filesystem::path> FilesReadBy(std::span<const Case> cases)
{
    std::set<std::filesystem::path> files;
    for (const Case &described : cases) {
        for (const std::vector<TensorSpec> *specs : {&described.inTensors, &described.outTensors}) {
            for (const TensorSpec &spec : *specs) {
                if (const auto *source = std::get_if<FileSource>(&spec.source)) {
                    std::error_code ignored;
                    files.insert(std::filesystem::canonical(source->path, ignored));
                }
            }
        }
    }
    return files;
}

Status CheckSavedFile(const std::filesystem::path &path, const std::set<std::filesystem::path> &inputs)
{
    if (std::error_code ignored; HasContent(path) && inputs.contains(std::filesystem::canonical(path, ignored))) {
        return InvalidArgument(path.string(), ": a case reads it, so it is left as it is; give --save another folder");
    }
    return CheckReplaceable(path, "a safetensors file", [&](std::string_view) { return ListSafetensors(path).Ok(); });
}

ExitStatus Conclude(const RunOptions &options, std::span<const CaseReport> reports,
                    std::span<const UnusableFile> unusable)
{
    for (const UnusableFile &file : unusable) {
        std::cerr << "mki: " + Printable(file.cause.Message()) + '\n';
    }
    const auto isSkipped = [](const CaseReport &report) { return report.result.status == Test::CaseStatus::SKIP; };
    if (!options.noCheck && std::ranges::all_of(reports, isSkipped)) {
        std::cerr << "mki: nothing could be checked; give the cases outTensors, or pass --no-check\n";
        return ExitStatus::CASE_FAILED;
    }
    return unusable.empty() ? ExitStatusOf(reports) : ExitStatus::UNUSABLE;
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
    std::vector<UnusableFile> unusable;
    MKI_ASSIGN_OR_RETURN(const std::vector<Case> cases, SelectUsableCases(options, CaseUse::RUN, unusable));
    MKI_RETURN_IF_ERROR(CheckJunitFile(options.junitFile));
    const std::set<std::filesystem::path> inputs = FilesReadBy(cases);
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
            saving = CheckSavedFile(path, inputs);
            saving = saving.Ok() ? SaveOutputs(path, described, result.outputs) : saving;
            report.saved = saving.Ok() ? path.string() : "";
        }
    }
    for (const auto &[path, cause] : unusable) {
        reports.push_back({path, "", device, {.cause = cause}, path});
    }
    // The results are printed even if a file cannot be written.
    PrintReports(reports, options.json);
    if (!options.junitFile.empty() && Test::JobRank() == 0) {
        MKI_RETURN_IF_ERROR(WriteFile(options.junitFile, ToJunit(reports)));
    }
    MKI_RETURN_IF_ERROR(saving);
    return Conclude(options, reports, unusable);
}

} // namespace Mki::Tools
