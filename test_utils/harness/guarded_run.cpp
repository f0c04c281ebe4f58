#include "test_utils/guarded_run.h"

#include "test_utils/harness/call_layout.h"
#include "test_utils/harness/guarded_region.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Test {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool kHasAddressSanitizer = true;
#else
constexpr bool kHasAddressSanitizer = false;
#endif

// The memory of one launch.
class GuardedMemory {
public:
    explicit GuardedMemory(Stream &stream) : stream_(stream) {}

    Status Bind(LaunchParam &launch, const OutputLayout &layout, size_t scratchBytes)
    {
        // Guards cannot show a read. AddressSanitizer and compute-sanitizer can, where the allocation ends.
        const bool isExactSize = kHasAddressSanitizer || !launch.GetTarget().IsCpu();
        for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
            Tensor &input = launch.GetInTensor(i);
            input.dataSize = input.desc.ByteSize();
            MKI_ASSIGN_OR_RETURN(input.data,
                                 Add(StrCat("input ", i), {input.dataSize, MisalignmentOf(input), Poison::INPUT,
                                                           input.data, isExactSize && !IsOverwritten(layout, i)}));
            input.data = input.desc.IsPresent() ? input.data : nullptr;
        }
        for (size_t i = 0; i < launch.GetOutTensorCount(); ++i) {
            Tensor &output = launch.GetOutTensor(i);
            output.dataSize = output.desc.ByteSize();
            const std::optional<size_t> input = InputUnder(layout, i);
            if (!input) {
                MKI_RETURN_IF_ERROR(Add("", {output.dataSize, MisalignmentOf(output.desc, layout)}).GetStatus());
            }
            Part &part = parts_[outputParts_.emplace_back(input.value_or(parts_.size() - 1))];
            part.name = StrCat("output ", i);
            part.written = output.desc;
            output.data = part.region.DeviceData();
        }
        // Scratch gets no more than the alignment that callers must give it.
        MKI_ASSIGN_OR_RETURN(std::byte * scratch, Add("the scratch", {scratchBytes, 16, Poison::SCRATCH}));
        parts_.back().written = {TENSOR_DTYPE_UINT8, TENSOR_FORMAT_ND, {static_cast<int64_t>(scratchBytes)}};
        scratch_ = {scratch, scratchBytes};
        return {};
    }

    RunInfo GetRunInfo() const { return {.stream = &stream_, .scratch = scratch_}; }

    Status Download() const
    {
        for (const Part &part : parts_) {
            MKI_RETURN_IF_ERROR(part.region.Download(stream_));
        }
        return stream_.Synchronize();
    }

    Status Check() const
    {
        for (const Part &part : parts_) {
            MKI_RETURN_IF_ERROR(part.region.CheckGuards().At(part.name));
            MKI_RETURN_IF_ERROR(part.region.CheckUnchangedOutside(part.written).At(part.name));
        }
        return {};
    }

    std::vector<HostTensor> Outputs() const
    {
        std::vector<HostTensor> outputs;
        outputs.reserve(outputParts_.size());
        for (const size_t number : outputParts_) {
            outputs.push_back(parts_[number].region.HostView(parts_[number].written));
        }
        return outputs;
    }

private:
    struct Part {
        std::string name;
        GuardedRegion region;
        TensorDesc written = {};
    };

    Result<std::byte *> Add(std::string name, const GuardedRegion::Spec &spec)
    {
        MKI_ASSIGN_OR_RETURN(GuardedRegion region, GuardedRegion::Create(spec, stream_));
        parts_.push_back({std::move(name), std::move(region)});
        return parts_.back().region.DeviceData();
    }

    Stream &stream_;
    std::vector<Part> parts_; // the inputs first, in order
    std::vector<size_t> outputParts_;
    std::span<std::byte> scratch_;
};

// `Kernel::Run` refuses these with the same kind of status as a CPU kernel's error in tensor data. Refusing them here
// keeps the two apart, so that only a call that ran has outputs.
Status CheckLaunchable(const Kernel &kernel, const LaunchParam &launch, const OutputLayout &layout)
{
    const Operation &operation = kernel.GetOperation();
    for (const auto &[output, input] : layout.inPlace) {
        if (!operation.AllowsInPlace(output, input) || !kernel.GetRow().family->promises.Include(Promise::IN_PLACE)) {
            return InvalidArgument("output ", output, " is the same memory as input ", input, ", and ",
                                   kernel.GetName(), " does not work in place on it");
        }
    }
    for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
        const auto elementSize = static_cast<size_t>(ElementSize(launch.GetInDesc(i).dtype));
        if (launch.HasInTensor(i) && MisalignmentOf(launch.GetInTensor(i)) % elementSize != 0) {
            return InvalidArgument("input ", i, " is not aligned to its ", elementSize, "-byte elements");
        }
    }
    return {};
}

Status Run(const Operation &operation, const LaunchParam &call, const OutputLayout &layout, GuardedResult &result)
{
    MKI_ASSIGN_OR_RETURN(LaunchParam launch, LayOutCall(operation, call, layout));
    MKI_ASSIGN_OR_RETURN(Stream stream, Stream::Create(launch.GetTarget().device));
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, operation.Plan(launch));
    result.kernel = kernel->GetName();
    MKI_RETURN_IF_ERROR(CheckLaunchable(*kernel, launch, layout).At(operation.GetName()));

    GuardedMemory memory(stream);
    MKI_RETURN_IF_ERROR(memory.Bind(launch, layout, kernel->GetKernelInfo().GetScratchBytes()));
    RunInfo run = memory.GetRunInfo();
    MKI_ASSIGN_OR_RETURN(run.communicator, JoinRanks(operation, launch));
    const Status launched = kernel->Run(launch, run);
    const Status finished = stream.Synchronize();
    Status status = launched.Ok() ? finished : launched;
    if (status.Code() == ErrorCode::DEVICE_ERROR) {
        return status;
    }
    MKI_RETURN_IF_ERROR(memory.Download());
    result.outputs = memory.Outputs();
    MKI_RETURN_IF_ERROR(memory.Check().At(kernel->GetName()));
    return status;
}

} // namespace

GuardedResult RunGuarded(const Operation &operation, const LaunchParam &call, const OutputLayout &layout)
{
    GuardedResult result;
    result.status = Run(operation, call, layout, result);
    return result;
}

} // namespace Mki::Test
