// Lends the goldens to a machine that has no LibTorch.
//
//   mki_golden_cases write FOLDER OPERATION...   Writes the sweep's cases with the goldens' outputs as `outTensors`,
//                                                to FOLDER/OPERATION/KERNEL.json.
//   mki_golden_cases judge FOLDER                Reads cases whose `outTensors` are what that machine computed, and
//                                                holds those to the goldens' own tolerances, which vary by element.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "asdops/registry.h"
#include "op_desc/files.h"
#include "op_desc/tensor_file.h"
#include "test_utils/harness/comparison_observer.h"
#include "test_utils/reference.h"
#include "test_utils/sweep.h"

namespace Mki::Test {
namespace {

// What a golden expects of one output.
struct Expectation {
    HostTensor values = {};
    double atol = 0; // the largest of its elements, since a case file has only one
};

// A golden only bounds quantised weights, and decodes exported ones. What has passed it here is the closer check.
Result<Expectation> KeepOwn(const Tensor &output)
{
    MKI_ASSIGN_OR_RETURN(HostTensor values, output.desc.IsQuantised() ? Unpacked(output) : RowMajor(output));
    return Expectation{std::move(values)};
}

Result<Expectation> Keep(const Comparison &comparison)
{
    const TensorDesc &desc = comparison.expected.desc;
    Expectation kept = {.atol = comparison.tolerance.atol};
    MKI_ASSIGN_OR_RETURN(kept.values, HostTensor::Allocate({.dtype = desc.dtype, .dims = desc.dims}));
    CopyElements(kept.values, comparison.expected);
    if (comparison.magnitudes.desc.IsPresent()) {
        MKI_ASSIGN_OR_RETURN(const HostTensor magnitudes, RowMajor(comparison.magnitudes));
        for (const double magnitude : StorageOf<double>(magnitudes)) {
            const double allowed = comparison.tolerance.atol + (comparison.tolerance.ofMagnitude * magnitude);
            kept.atol = std::isfinite(allowed) ? std::max(kept.atol, allowed) : kept.atol;
        }
    }
    return kept;
}

// A golden needs outputs to look at, so the call runs here first.
Result<std::vector<Expectation>> AskGolden(const Case &described)
{
    MKI_ASSIGN_OR_RETURN(const LoadedCase loaded, LoadCase(described));
    const GuardedResult run = RunGuarded(*loaded.operation, loaded.call, loaded.layout);
    std::vector<Result<Expectation>> seen(run.outputs.size(), Fail(ErrorCode::NOT_FOUND, "the golden skips an output"));
    const bool exportsCodes =
        loaded.operation->GetName() == "ExportWeightOperation" && loaded.call.GetInTensors().at(0).desc.IsQuantised();
    for (size_t i = 0; i < run.outputs.size(); ++i) {
        if (exportsCodes || run.outputs[i].desc.IsQuantised()) {
            seen[i] = KeepOwn(run.outputs[i]);
        }
    }
    const auto observe = [&](const Comparison &comparison) {
        for (size_t i = 0; i < run.outputs.size(); ++i) {
            const Tensor &output = run.outputs[i];
            if (comparison.actual.data == output.data && comparison.actual.desc == output.desc && !seen[i].Ok()) {
                seen[i] = Keep(comparison);
            }
        }
    };
    MKI_RETURN_IF_ERROR(ObserveComparisons(
        observe, [&] { return CheckAgainstGolden(ContextOfRun(*loaded.operation, loaded.call, run)); }));
    std::vector<Expectation> expectations;
    for (Result<Expectation> &one : seen) {
        MKI_ASSIGN_OR_RETURN(expectations.emplace_back(), std::move(one));
    }
    return expectations;
}

Status AddExpectedOutputs(Case &described, const std::filesystem::path &file)
{
    if (described.expectError) { // a case file expects an error or outputs, not both
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const std::vector<Expectation> expectations, AskGolden(described));
    std::vector<NamedTensor> tensors;
    for (const Expectation &expected : expectations) {
        tensors.push_back({StrCat("out", tensors.size()), expected.values});
        described.outTensors.push_back({.desc = expected.values.desc, .source = FileSource{file, tensors.back().name}});
        described.atol = std::max(described.atol.value_or(0), expected.atol);
    }
    return WriteSafetensors(file, tensors);
}

Result<std::vector<Case>> CasesOfSweep(const Operation &operation, const KernelRow &row)
{
    std::vector<Case> cases;
    const auto collect = [&cases](const Case &next) {
        if (next.expectError) { // the sweep repeats a case once it has seen the error
            cases.pop_back();
        }
        cases.push_back(next);
    };
    const SweepResult result = SweepRow(operation, row, {.onCase = collect});
    if (result.status != CaseStatus::PASS && result.status != CaseStatus::SKIP) {
        return result.cause.At(StrCat(row.name, ", on this machine"));
    }
    return cases;
}

Status Write(const std::filesystem::path &folder, const std::string &opName)
{
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opName));
    for (const KernelRow &row : operation->GetSpec().kernels) {
        const std::filesystem::path stem = folder / opName / std::string(row.name);
        MKI_ASSIGN_OR_RETURN(std::vector<Case> cases, CasesOfSweep(*operation, row));
        Json::Array list;
        for (Case &described : cases) {
            described.name += StrCat(" ", list.size());
            MKI_RETURN_IF_ERROR(
                AddExpectedOutputs(described, stem / StrCat(list.size(), ".safetensors")).At(described.name));
            list.push_back(ToJson(described));
        }
        MKI_RETURN_IF_ERROR(WriteFile(stem.string() + ".json", ToString(Json(std::move(list)))));
    }
    return {};
}

Status Judge(const Case &described)
{
    MKI_ASSIGN_OR_RETURN(const LoadedCase loaded, LoadCase(described));
    GoldenContext context = GoldenContext::Of(*loaded.operation, loaded.call);
    context.hostOutTensors.clear();
    std::vector<OwnedTensor> outputs;
    for (const TensorSpec &spec : described.outTensors) {
        MKI_ASSIGN_OR_RETURN(outputs.emplace_back(), Materialize(spec));
        context.hostOutTensors.push_back(outputs.back().tensor);
    }
    return CheckAgainstGolden(context);
}

Status JudgeAll(const std::filesystem::path &folder)
{
    MKI_ASSIGN_OR_RETURN(const std::vector<Case> cases, ReadCases(folder));
    size_t failures = 0;
    for (const Case &described : cases) {
        if (const Status verdict = Judge(described); !verdict.Ok()) {
            std::cout << described.name << ": " << verdict.Message() << '\n';
            ++failures;
        }
    }
    return failures == 0 ? Status() : Fail(ErrorCode::CHECK_FAILED, failures, " of ", cases.size(), " cases fail");
}

Status Run(const std::vector<std::string> &words)
{
    if (words.size() == 2 && words[0] == "judge") {
        return JudgeAll(words[1]);
    }
    if (words.size() < 3 || words[0] != "write") {
        return InvalidArgument("use `write FOLDER OPERATION...` or `judge FOLDER`");
    }
    for (size_t i = 2; i < words.size(); ++i) {
        MKI_RETURN_IF_ERROR(Write(words[1], words[i]));
    }
    return {};
}

} // namespace
} // namespace Mki::Test

int main(int argc, char **argv)
{
    const Mki::Status status = Mki::Test::Run({argv + 1, argv + argc});
    if (!status.Ok()) {
        std::cerr << "mki_golden_cases: " << status.Message() << '\n';
    }
    return status.Ok() ? 0 : 1;
}
