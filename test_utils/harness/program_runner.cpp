#include "test_utils/harness/program_runner.h"

#include <algorithm>

#include "kernels/shared/quant/packed_weight.h"
#include "test_utils/compare.h"
#include "test_utils/harness/call_layout.h"
#include "test_utils/harness/case_memory.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Test {
namespace {

using Storage = ProgramExplanation::Storage;

size_t IndexOf(const std::vector<std::string> &names, const std::string &name)
{
    return std::ranges::find(names, name) - names.begin();
}

// Null for an output or an intermediate.
const Tensor *GivenTensor(const Case &described, std::span<const OwnedTensor> inputs, const Storage &tensor)
{
    const bool isGiven = tensor.role == TensorRole::INPUT || tensor.role == TensorRole::STATE;
    return isGiven ? &inputs[IndexOf(described.program->inputNames, tensor.name)].tensor : nullptr;
}

// Packed tensors have no elements to walk.
Tensor Walkable(const Tensor &tensor)
{
    const TensorDesc bytes = {.dtype = TENSOR_DTYPE_UINT8, .dims = {static_cast<int64_t>(tensor.desc.ByteSize())}};
    return {tensor.desc.IsPacked() ? bytes : tensor.desc, tensor.data, tensor.dataSize};
}

Tolerance ToleranceOf(const Case &described, TensorDType dtype)
{
    return DefaultTolerance("", {}, dtype).With({described.atol, described.rtol});
}

Status CompareWithExpected(const Case &described, std::span<const HostTensor> results)
{
    for (size_t i = 0; i < described.outTensors.size(); ++i) {
        const std::string &name = described.program->expectedNames[i];
        const Tensor &actual = results[IndexOf(described.program->resultNames, name)];
        const Result<OwnedTensor> expected = Materialize(described.outTensors[i]);
        MKI_RETURN_IF_ERROR(expected.GetStatus().At(name));
        MKI_RETURN_IF_ERROR(
            CompareTensors(actual, expected->tensor, ToleranceOf(described, actual.desc.dtype)).At(name));
    }
    return {};
}

// Runs one node as a case of its own, and leaves its outputs where later nodes read them.
CaseResult RunNode(const Case &described, const ProgramExplanation::Node &node, const LaunchParam &call,
                   CheckAgainst against)
{
    LoadedCase loaded = {node.operation, call, {InPlacePairs(node)}};
    for (const Tensor &output : call.GetOutTensors()) {
        loaded.layout.strides.push_back(output.desc.strides);
    }
    Case tolerances; // with an initialiser list, g++ 12 warns of an unset `batchAxes`
    tolerances.atol = described.atol;
    tolerances.rtol = described.rtol;
    CaseResult result = RunCase(tolerances, loaded, against);
    for (size_t i = 0; i < result.outputs.size(); ++i) {
        CopyElements(Walkable(call.GetOutTensor(i)), Walkable(result.outputs[i]));
    }
    return {.status = result.status, .cause = result.cause.At(node.name)};
}

Result<CaseResult> CompareWithNodes(const Case &described, const Target &target, std::span<const OwnedTensor> inputs,
                                    std::span<const HostTensor> results, CheckAgainst against)
{
    MKI_ASSIGN_OR_RETURN(SeparateCalls calls, SeparateCalls::Prepare(described, target, inputs, false));
    CaseResult verdict = JudgeCheck(against == CheckAgainst::EXPECTED ? CheckPacking(described, inputs) : Status());
    bool isRepeatable = true;
    for (size_t number = 0; number < calls.GetProgram().nodes.size(); ++number) {
        const ProgramExplanation::Node &node = calls.GetProgram().nodes[number];
        MKI_ASSIGN_OR_RETURN(const LaunchParam call, calls.CallOf(number));
        CaseResult result = RunNode(described, node, call, against);
        if (result.IsBad()) {
            return result;
        }
        verdict = verdict.status == CaseStatus::PASS ? result : verdict;
        isRepeatable = isRepeatable && node.selection.chosen->family->promises.Include(Promise::REPEATABLE);
    }
    for (size_t i = 0; i < results.size(); ++i) {
        const std::string &name = described.program->resultNames[i];
        const Tolerance tolerance =
            isRepeatable ? Tolerance{.signedZeros = true} : ToleranceOf(described, results[i].desc.dtype);
        MKI_RETURN_IF_ERROR(CompareTensors(results[i], calls.Find(name), tolerance)
                                .At(StrCat(name, " differs from what the separate calls give")));
    }
    return verdict;
}

CaseResult Check(const Case &described, const Target &target, std::span<const OwnedTensor> inputs,
                 std::span<const HostTensor> results, CheckAgainst against)
{
    if (against == CheckAgainst::NOTHING) {
        return {.status = CaseStatus::RAN};
    }
    if (described.expectError) {
        return JudgeCheck(Fail(ErrorCode::CHECK_FAILED, "the program succeeded, expected ", *described.expectError));
    }
    if (against == CheckAgainst::EXPECTED && !described.outTensors.empty()) {
        return JudgeCheck(CompareWithExpected(described, results));
    }
    Result<CaseResult> verdict = CompareWithNodes(described, target, inputs, results, against);
    return verdict.Ok() ? *verdict : JudgeCheck(verdict.GetStatus());
}

} // namespace

Result<std::vector<OwnedTensor>> MaterializeInputsFor(const Case &described, const Target &target)
{
    MKI_ASSIGN_OR_RETURN(std::vector<OwnedTensor> inputs, MaterializeInputs(described));
    for (OwnedTensor &input : inputs) {
        AsdOps::Quant::LayOutWeightFor(target.device.kind, input.tensor);
    }
    return inputs;
}

CaseResult RunProgramCase(const Case &described, const Target &target, CheckAgainst against)
{
    const Result<ProgramExplanation> program = ExplainProgram(described, target);
    if (const Status refusal = program.Ok() ? CheckCaseFits(described, *program, target) : program.GetStatus();
        !refusal.Ok()) {
        return JudgeRefusal(described, refusal);
    }
    const Result<std::vector<OwnedTensor>> inputs = MaterializeInputsFor(described, target);
    if (!inputs.Ok()) {
        return {.status = CaseStatus::ERROR, .cause = inputs.GetStatus()};
    }
    Result<ResidentProgram> resident = ResidentProgram::Prepare(described, target, *inputs);
    if (!resident.Ok()) {
        return JudgeRefusal(described, resident.GetStatus());
    }
    const Status launched = resident->Get().Run();
    const Status finished = resident->Get().Synchronize();
    Result<std::vector<HostTensor>> results = resident->Download();
    if (!results.Ok()) {
        return JudgeRefusal(described, results.GetStatus());
    }
    const Status &ran = launched.Ok() ? finished : launched;
    CaseResult result = ran.Ok() ? Check(described, target, *inputs, *results, against) : JudgeRefusal(described, ran);
    result.kernel = "program";
    result.outputs = std::move(*results);
    return result;
}

Result<ResidentProgram> ResidentProgram::Prepare(const Case &described, const Target &target,
                                                 std::span<const OwnedTensor> inputs)
{
    MKI_ASSIGN_OR_RETURN(const ProgramExplanation program, ExplainProgram(described, target));
    ProgramOptions options = OptionsOf(described, target);
    for (const ProgramExplanation::Node &node : program.nodes) {
        MKI_ASSIGN_OR_RETURN(Communicator * ranks, JoinRanks(*node.operation, node.call));
        options.communicator = ranks != nullptr ? ranks : options.communicator;
    }
    MKI_ASSIGN_OR_RETURN(CompiledProgram compiled, described.program->program.Compile(options));
    ResidentProgram resident(std::move(compiled), described.program->resultNames);
    resident.communicator_ = options.communicator;
    for (const Storage &tensor : program.tensors) {
        if (tensor.role == TensorRole::INTERMEDIATE) {
            continue;
        }
        GuardedRegion::Spec spec = {tensor.desc.ByteSize()};
        if (const Tensor *given = GivenTensor(described, inputs, tensor)) {
            spec = {spec.bytes, MisalignmentOf(*given), Poison::INPUT, given->data};
        }
        MKI_ASSIGN_OR_RETURN(GuardedRegion region, GuardedRegion::Create(spec, resident.Get().GetStream()));
        MKI_RETURN_IF_ERROR(resident.Get().Bind(tensor.name, {tensor.desc, region.DeviceData(), spec.bytes}));
        resident.parts_.push_back(
            {tensor.name, std::move(region), tensor.role != TensorRole::INPUT ? tensor.desc : TensorDesc()});
    }
    return resident;
}

Result<std::vector<HostTensor>> ResidentProgram::Download()
{
    std::vector<HostTensor> results(resultNames_.size());
    for (const Part &part : parts_) {
        MKI_RETURN_IF_ERROR(part.region.Download(compiled_.GetStream()));
        MKI_RETURN_IF_ERROR(compiled_.Synchronize());
        MKI_RETURN_IF_ERROR(part.region.CheckGuards().At(part.name));
        MKI_RETURN_IF_ERROR(part.region.CheckUnchangedOutside(part.written).At(part.name));
        if (part.written.IsPresent()) {
            results[IndexOf(resultNames_, part.name)] = part.region.HostView(part.written);
        }
    }
    return results;
}

Result<SeparateCalls> SeparateCalls::Prepare(const Case &described, const Target &target,
                                             std::span<const OwnedTensor> inputs, bool sharesArena)
{
    ProgramOptions options = OptionsOf(described, target);
    options.fuse = false;
    SeparateCalls calls;
    MKI_ASSIGN_OR_RETURN(calls.program_, described.program->program.Explain(options, described.program->tokens));
    if (sharesArena) {
        MKI_ASSIGN_OR_RETURN(calls.arena_, Buffer::Allocate(calls.program_.arenaBytes));
    }
    calls.buffers_.resize(calls.program_.tensors.size());
    for (const Storage &tensor : calls.program_.tensors) {
        std::byte *&memory = calls.memory_.emplace_back();
        if (const Tensor *given = GivenTensor(described, inputs, tensor)) {
            memory = static_cast<std::byte *>(given->data);
        } else if (sharesArena && tensor.role == TensorRole::INTERMEDIATE) {
            memory = calls.arena_.Data() + tensor.arenaOffset;
        }
    }
    return calls;
}

Result<LaunchParam> SeparateCalls::CallOf(size_t node)
{
    for (size_t id = 0; id < buffers_.size(); ++id) {
        if (program_.tensors[id].role == TensorRole::INTERMEDIATE && program_.tensors[id].lastNode < node) {
            buffers_[id] = {};
        }
    }
    const ProgramExplanation::Node &explained = program_.nodes[node];
    LaunchParam call = explained.call;
    for (size_t i = 0; i < explained.inputs.size(); ++i) {
        if (const ProgramExplanation::Operand &input = explained.inputs[i]; input.storage) {
            call.GetInTensor(i).data = memory_[*input.storage] + input.byteOffset;
        }
    }
    for (size_t i = 0; i < explained.outputs.size(); ++i) {
        const size_t id = *explained.outputs[i].storage;
        if (memory_[id] == nullptr) {
            MKI_ASSIGN_OR_RETURN(buffers_[id], Buffer::Allocate(program_.tensors[id].desc.ByteSize()));
            memory_[id] = buffers_[id].Data();
        }
        call.GetOutTensor(i).data = memory_[id] + explained.outputs[i].byteOffset;
    }
    return call;
}

Tensor SeparateCalls::Find(const std::string &name) const
{
    const auto found = std::ranges::find_if(program_.tensors, [&](const Storage &tensor) {
        return tensor.name == name && tensor.role != TensorRole::INTERMEDIATE;
    });
    return {found->desc, memory_[found - program_.tensors.begin()], found->desc.ByteSize()};
}

} // namespace Mki::Test
