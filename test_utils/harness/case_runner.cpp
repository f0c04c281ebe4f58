#include "test_utils/case_runner.h"

#include <array>
#include <span>
#include <utility>

#include "asdops/registry.h"
#include "kernels/shared/quant/packed_weight.h"
#include "test_utils/conformance/promise_checks.h"
#include "test_utils/harness/case_memory.h"
#include "test_utils/harness/magnitudes.h"
#include "test_utils/harness/program_runner.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/reference.h"

namespace Mki::Test {
namespace {

Status CheckPlannable(const Case &described, const Target &target)
{
    MKI_ASSIGN_OR_RETURN(const LaunchParam launch, DescribeCall(described, target));
    return AutoGen::GetOpByName(described.opName)->Plan(launch).GetStatus();
}

Status CompareOutputs(const Case &described, const LoadedCase &loaded, std::span<const HostTensor> actual,
                      std::span<const Tensor> expected, std::span<const HostTensor> magnitudes = {})
{
    if (actual.size() != expected.size()) {
        return Fail(ErrorCode::CHECK_FAILED, "the call has ", actual.size(), " outputs, expected ", expected.size());
    }
    for (size_t i = 0; i < actual.size(); ++i) {
        const Tolerance usual =
            DefaultTolerance(loaded.operation->GetName(), loaded.call.GetParam(), actual[i].desc.dtype);
        const Tolerance tolerance = usual.With({described.atol, described.rtol});
        MKI_RETURN_IF_ERROR(
            CompareTensors(actual[i], expected[i], tolerance, i < magnitudes.size() ? Tensor(magnitudes[i]) : Tensor())
                .At(StrCat("output ", i)));
    }
    return {};
}

Status CompareWithOutTensors(const Case &described, const LoadedCase &loaded, const GuardedResult &run)
{
    std::vector<OwnedTensor> owners;
    std::vector<Tensor> expected;
    for (const TensorSpec &spec : described.outTensors) {
        Result<OwnedTensor> owned = Materialize(spec);
        MKI_RETURN_IF_ERROR(owned.GetStatus().At(StrCat("outTensors[", expected.size(), "]")));
        expected.push_back(owners.emplace_back(std::move(*owned)).tensor);
    }
    Status status = CompareOutputs(described, loaded, run.outputs, expected);
    if (status.Ok() || described.atol) {
        return status;
    }
    // Numbers that are written by hand are often rounded to a few digits.
    Case lenient = described;
    for (const double atol : {1e-6, 1e-5, 1e-4, 1e-3, 1e-2}) {
        lenient.atol = atol;
        if (CompareOutputs(lenient, loaded, run.outputs, expected).Ok()) {
            return Fail(status.Code(), status.Message(), R"(; if the expected values are rounded, add "atol": )", atol);
        }
    }
    return status;
}

Status CompareWithCpu(const Case &described, const LoadedCase &loaded, const GuardedResult &run)
{
    LaunchParam call = loaded.call;
    call.SetTarget(Target::Cpu());
    call.SetPin("");
    call.SetTile({});
    std::vector<HostTensor> weights;
    for (Tensor &input : call.GetInTensors()) {
        if (input.desc.IsPacked()) {
            MKI_ASSIGN_OR_RETURN(weights.emplace_back(), HostTensor::Allocate(input.desc));
            std::ranges::copy_n(static_cast<const std::byte *>(input.data),
                                static_cast<ptrdiff_t>(input.desc.ByteSize()),
                                static_cast<std::byte *>(weights.back().data));
            input = weights.back();
            AsdOps::Quant::LayOutWeightFor(DeviceKind::CPU, input);
        }
    }
    const GuardedResult reference = RunGuarded(*loaded.operation, call, loaded.layout);
    if (reference.status.Code() != run.status.Code()) {
        return Fail(ErrorCode::CHECK_FAILED, "on the CPU the call gave ", reference.status.ToString());
    }
    const std::vector<Tensor> expected(reference.outputs.begin(), reference.outputs.end());
    if (CompareOutputs(described, loaded, run.outputs, expected).Ok()) {
        return {};
    }
    // Two correct kernels may add in different orders, so the tolerance of a sum needs the magnitudes of its terms.
    MKI_ASSIGN_OR_RETURN(const std::vector<HostTensor> magnitudes,
                         EstimateMagnitudes(*loaded.operation, call, reference.outputs));
    return CompareOutputs(described, loaded, run.outputs, expected, magnitudes);
}

Status Check(const Case &described, const LoadedCase &loaded, const GuardedResult &run, CheckAgainst against)
{
    if (described.expectError && run.status.Ok()) {
        return Fail(ErrorCode::CHECK_FAILED, "the call succeeded, expected ", *described.expectError);
    }
    if (against == CheckAgainst::CPU) {
        return CompareWithCpu(described, loaded, run);
    }
    if (!described.outTensors.empty()) {
        return CompareWithOutTensors(described, loaded, run);
    }
    MKI_RETURN_IF_ERROR(CheckPacking(described, loaded.inputs));
    GoldenContext context = ContextOfRun(*loaded.operation, loaded.call, run);
    context.tolerance = {described.atol, described.rtol};
    return CheckAgainstGolden(context);
}

} // namespace

std::string ToString(CaseStatus status)
{
    constexpr std::array kNames = {"pass", "fail", "error", "skip", "ran"};
    return kNames.at(static_cast<size_t>(status));
}

Result<LoadedCase> LoadCase(const Case &described, const Target &target)
{
    LoadedCase loaded = {.layout = {described.inPlace, described.outStrides, described.outOffset}};
    MKI_ASSIGN_OR_RETURN(loaded.operation, FindOperation(described.opName));
    MKI_ASSIGN_OR_RETURN(loaded.call, DescribeCall(described, target));
    MKI_RETURN_IF_ERROR(CheckCaseFits(described, loaded.call));
    MKI_ASSIGN_OR_RETURN(loaded.inputs, MaterializeOwnInputs(described));
    for (size_t i = 0; i < loaded.inputs.size(); ++i) {
        AsdOps::Quant::LayOutWeightFor(target.device.kind, loaded.inputs[i].tensor);
        loaded.call.GetInTensor(i) = loaded.inputs[i].tensor;
    }
    return loaded;
}

Status CheckPacking(const Case &described, std::span<const OwnedTensor> inputs)
{
    for (size_t i = 0; i < described.inTensors.size(); ++i) {
        TensorSpec plain = described.inTensors[i];
        if (const auto pack = std::exchange(plain.pack, std::nullopt)) {
            MKI_ASSIGN_OR_RETURN(const OwnedTensor original, Materialize(plain, described.seed, i));
            MKI_RETURN_IF_ERROR(
                CheckAgainstGolden({{"PackWeightOperation", *pack}, {original.tensor}, {inputs[i].tensor}})
                    .At(StrCat("packing input ", i)));
        }
    }
    return {};
}

CaseResult JudgeCheck(const Status &check)
{
    switch (check.Code()) {
    case ErrorCode::OK: return {.status = CaseStatus::PASS};
    case ErrorCode::CHECK_FAILED: return {.status = CaseStatus::FAIL, .cause = check};
    case ErrorCode::UNSUPPORTED: return {.status = CaseStatus::SKIP, .cause = check};
    default: return {.status = CaseStatus::ERROR, .cause = check};
    }
}

CaseResult JudgeRefusal(const Case &described, const Status &refusal)
{
    if (refusal.Code() == ErrorCode::CHECK_FAILED) { // the kernel wrote where it must not
        return {.status = CaseStatus::FAIL, .cause = refusal};
    }
    if (!described.expectError) {
        return {.status = CaseStatus::ERROR, .cause = refusal};
    }
    if (refusal.Code() != *described.expectError) {
        return {.status = CaseStatus::FAIL, .cause = refusal.At(StrCat("expected ", *described.expectError))};
    }
    return {.status = CaseStatus::PASS, .cause = refusal};
}

CaseResult RunCase(const Case &described, const LoadedCase &loaded, CheckAgainst against)
{
    GuardedResult run = RunGuarded(*loaded.operation, loaded.call, loaded.layout);
    CaseResult result = {.status = CaseStatus::RAN};
    if (!run.status.Ok()) {
        result = JudgeRefusal(described, run.status);
        // After an error in tensor data, the other rows must still be right. Without a golden, only the error's kind is
        // checked.
        if (result.status == CaseStatus::PASS && !run.outputs.empty() && against != CheckAgainst::NOTHING) {
            const Status check = Check(described, loaded, run, against);
            result = check.Code() == ErrorCode::CHECK_FAILED ? JudgeCheck(check) : result;
        }
    } else if (against != CheckAgainst::NOTHING) {
        const Status check = Check(described, loaded, run, against);
        result = JudgeCheck(check.Ok() ? CheckRequiredPromises(described, loaded, run.outputs) : check);
    }
    result.kernel = std::move(run.kernel);
    result.outputs = std::move(run.outputs);
    return result;
}

CaseResult RunCase(const Case &described, const Target &target, CheckAgainst against)
{
    if (described.program != nullptr) {
        return RunProgramCase(described, target, against);
    }
    if (const Status refusal = CheckPlannable(described, target); !refusal.Ok()) {
        return JudgeRefusal(described, refusal);
    }
    // An input that cannot be made is the case's fault, and must not pass for the error that it expects of the call.
    const Result<LoadedCase> loaded = LoadCase(described, target);
    return loaded.Ok() ? RunCase(described, *loaded, against)
                       : CaseResult{.status = CaseStatus::ERROR, .cause = loaded.GetStatus()};
}

} // namespace Mki::Test
