#include "test_utils/harness/case_memory.h"

#include "mki/host_memory.h"

namespace Mki::Test {
namespace {

double BytesOf(const TensorDesc &desc) { return desc.Validate().Ok() ? static_cast<double>(desc.ByteSize()) : 0; }

Status CheckWithSources(const Case &described, double bytes)
{
    if (described.expectError) { // it may expect to be refused its outputs, once its inputs have been made
        return {};
    }
    for (const TensorSpec &input : described.inTensors) {
        const auto skipped = static_cast<double>(input.offset) * static_cast<double>(ElementSize(input.desc.dtype));
        bytes += BytesOf(input.CallDesc()) + (input.pack ? 0 : skipped);
    }
    return CheckHostMemory(bytes).At("the case's tensors and their guarded copies");
}

} // namespace

Status CheckCaseFits(const Case &described, const LaunchParam &call)
{
    double bytes = 0;
    for (const Tensor &input : call.GetInTensors()) {
        bytes += BytesOf(input.desc);
    }
    for (const Tensor &output : call.GetOutTensors()) {
        bytes += BytesOf(output.desc);
    }
    for (const auto &[output, input] : described.inPlace) {
        bytes -= BytesOf(call.GetOutDesc(output));
    }
    return CheckWithSources(described, bytes);
}

Status CheckCaseFits(const Case &described, const ProgramExplanation &program, const Target &target)
{
    double bytes = target.IsCpu() ? static_cast<double>(program.arenaBytes + program.scratchBytes) : 0;
    for (const ProgramExplanation::Storage &tensor : program.tensors) {
        bytes += tensor.role != TensorRole::INTERMEDIATE ? BytesOf(tensor.desc) : 0;
    }
    return CheckWithSources(described, bytes);
}

} // namespace Mki::Test
