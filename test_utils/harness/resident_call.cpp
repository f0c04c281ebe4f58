#include "test_utils/guarded_run.h"
#include "test_utils/harness/call_layout.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Test {

Result<std::byte *> ResidentCall::Allocate(size_t bytes, size_t misalignment)
{
    MKI_ASSIGN_OR_RETURN(Buffer buffer, Buffer::Allocate(misalignment + bytes, launch_.GetTarget().device));
    return buffers_.emplace_back(std::move(buffer)).Data() + misalignment;
}

Result<ResidentCall> ResidentCall::Prepare(const Operation &operation, const LaunchParam &call,
                                           const OutputLayout &layout)
{
    ResidentCall resident;
    LaunchParam &launch = resident.launch_;
    MKI_ASSIGN_OR_RETURN(launch, LayOutCall(operation, call, layout));
    MKI_ASSIGN_OR_RETURN(Stream stream, Stream::Create(launch.GetTarget().device));
    resident.stream_ = std::make_unique<Stream>(std::move(stream));
    MKI_ASSIGN_OR_RETURN(resident.kernel_, operation.Plan(launch));

    for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
        if (launch.HasInTensor(i) && (!launch.GetTarget().IsCpu() || IsOverwritten(layout, i))) {
            Tensor &input = launch.GetInTensor(i);
            input.dataSize = input.desc.ByteSize();
            MKI_ASSIGN_OR_RETURN(input.data, resident.Allocate(input.dataSize, MisalignmentOf(input)));
            MKI_RETURN_IF_ERROR(CopyMemory(input.data, call.GetInTensor(i).data, input.dataSize, *resident.stream_));
        }
    }
    for (size_t i = 0; i < launch.GetOutTensorCount(); ++i) {
        Tensor &output = launch.GetOutTensor(i);
        output.dataSize = output.desc.ByteSize();
        if (const std::optional<size_t> input = InputUnder(layout, i)) {
            output.data = launch.GetInTensor(*input).data;
        } else {
            MKI_ASSIGN_OR_RETURN(output.data, resident.Allocate(output.dataSize, MisalignmentOf(output.desc, layout)));
        }
    }
    const size_t scratchBytes = resident.kernel_->GetKernelInfo().GetScratchBytes();
    MKI_ASSIGN_OR_RETURN(std::byte * scratch, resident.Allocate(scratchBytes, 0));
    resident.run_ = {.stream = resident.stream_.get(), .scratch = {scratch, scratchBytes}};
    MKI_RETURN_IF_ERROR(resident.Synchronize());
    MKI_ASSIGN_OR_RETURN(resident.run_.communicator, JoinRanks(operation, launch));
    return resident;
}

} // namespace Mki::Test
