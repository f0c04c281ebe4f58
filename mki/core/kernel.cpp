#include "mki/kernel.h"

#include "mki/internal/float_mode.h"
#include "mki/internal/hooks.h"
#include "mki/internal/overlap.h"
#include "mki/operation.h"
#include "mki/runtime/cuda/runtime.h"

namespace Mki {
namespace {

constexpr uintptr_t kScratchAlignment = 16;
constexpr uintptr_t kPackedAlignment = 16;

// Tensors are numbered through the inputs, then the outputs.
const Tensor &TensorAt(const LaunchParam &launch, size_t number)
{
    const size_t inputs = launch.GetInTensorCount();
    return number < inputs ? launch.GetInTensors()[number] : launch.GetOutTensors()[number - inputs];
}

std::string TensorName(const LaunchParam &launch, size_t number)
{
    const size_t inputs = launch.GetInTensorCount();
    return number < inputs ? StrCat("input ", number) : StrCat("output ", number - inputs);
}

uintptr_t Address(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

bool RangesMeet(const void *a, size_t aBytes, const void *b, size_t bBytes)
{
    return Address(a) < Address(b) + bBytes && Address(b) < Address(a) + aBytes && aBytes != 0 && bBytes != 0;
}

Status CheckBuffer(const LaunchParam &launch, size_t number, size_t bytes)
{
    const Tensor &tensor = TensorAt(launch, number);
    if (tensor.data == nullptr) {
        return InvalidArgument(TensorName(launch, number), " has a null data pointer");
    }
    if (tensor.dataSize < bytes) {
        return InvalidArgument(TensorName(launch, number), " has a dataSize of ", tensor.dataSize, " bytes, but ",
                               tensor.desc, " needs ", bytes);
    }
    if (tensor.desc.IsPacked() && Address(tensor.data) % kPackedAlignment != 0) {
        return InvalidArgument(TensorName(launch, number), " is packed, and not aligned to ", kPackedAlignment,
                               " bytes");
    }
    const auto elementSize = static_cast<uintptr_t>(ElementSize(tensor.desc.dtype));
    if ((Address(tensor.data) & (elementSize - 1)) != 0) {
        return InvalidArgument(TensorName(launch, number), " is not aligned to its ", elementSize, "-byte elements");
    }
    return {};
}

Status CheckScratch(std::span<std::byte> scratch, size_t bytes)
{
    if (scratch.size() < bytes || scratch.data() == nullptr) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "the launch has ", scratch.data() == nullptr ? 0 : scratch.size(),
                    " bytes of scratch, needs ", bytes);
    }
    if (Address(scratch.data()) % kScratchAlignment != 0) {
        return InvalidArgument("scratch is not aligned to ", kScratchAlignment, " bytes");
    }
    return {};
}

} // namespace

Status Kernel::CheckSupport(const LaunchParam &launch) const
{
    MKI_RETURN_IF_ERROR(operation_->Validate(launch));
    return operation_->CheckRow(*row_, launch);
}

uint32_t Kernel::GetTilingSize(const LaunchParam &) const { return static_cast<uint32_t>(row_->family->tilingSize); }

Status Kernel::Init(const LaunchParam &launch)
{
    isPlanned_ = false;
    MKI_RETURN_IF_ERROR(CheckSupport(launch));
    return Tile(launch);
}

Status Kernel::RunTiling(const LaunchParam &accepted)
{
    const Detail::StandardFloatMode mode;
    info_.SetScratchBytes(0);
    info_.SetTile({});
    info_.SetTileNote(nullptr);
    MKI_RETURN_IF_ERROR(row_->family->tiling(accepted, info_).At(operation_->GetName()));
    if (row_->family->prepare != nullptr) {
        MKI_RETURN_IF_ERROR(row_->family->prepare(accepted, info_).At(operation_->GetName()));
    }
    return {};
}

Status Kernel::Tile(const LaunchParam &accepted)
{
    MKI_ASSIGN_OR_RETURN(const TunedChoice tuned, operation_->SelectTuned(accepted, nullptr));
    if (tuned.row == row_ && !tuned.tile.empty()) {
        LaunchParam tiled = accepted;
        tiled.SetTile(tuned.tile);
        MKI_RETURN_IF_ERROR(RunTiling(tiled));
    } else {
        MKI_RETURN_IF_ERROR(RunTiling(accepted));
    }
    planned_ = accepted;
    byteSizes_.clear();
    for (size_t number = 0; number < accepted.GetInTensorCount() + accepted.GetOutTensorCount(); ++number) {
        const TensorDesc &desc = TensorAt(accepted, number).desc;
        byteSizes_.push_back(desc.IsPresent() ? desc.ByteSize() : 0);
    }
    isPlanned_ = true;
    return {};
}

Status Kernel::Run(const LaunchParam &launch, const RunInfo &run) const
{
    if (MayBeObserved()) [[unlikely]] {
        return ObserveLaunch(*this, launch, run, [&] { return CheckAndLaunch(launch, run); });
    }
    return CheckAndLaunch(launch, run);
}

inline Status Kernel::CheckAndLaunch(const LaunchParam &launch, const RunInfo &run) const
{
    if (!IsPlannedFor(launch)) [[unlikely]] {
        return DescribeMismatch(launch).At(operation_->GetName());
    }
    if (const Status status = CheckMemory(launch, run); !status.Ok()) [[unlikely]] {
        return status.At(operation_->GetName());
    }
    const Detail::StandardFloatMode mode;
    const KernelArgs args = {launch, info_, run};
    return launch.GetTarget().IsCpu() ? row_->cpu(args) : RunOnGpu(args);
}

Status Kernel::RunOnGpu(const KernelArgs &args) const
{
    const Device &device = args.launch.GetTarget().device;
    const Cuda::DeviceScope scope(device.ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus().At(operation_->GetName()));
    if (args.run.stream == nullptr || args.run.stream->GetDevice() != device) {
        return InvalidArgument(operation_->GetName(), ": a launch on ", device, " needs a stream of that device");
    }
    return row_->cuda(args).At(operation_->GetName());
}

Status Kernel::DescribeMismatch(const LaunchParam &launch) const
{
    if (!isPlanned_) {
        return InvalidArgument(GetName(), " has no plan; call Init before Run");
    }
    if (launch.GetInTensorCount() != planned_.GetInTensorCount() ||
        launch.GetOutTensorCount() != planned_.GetOutTensorCount()) {
        return InvalidArgument("the launch has ", launch.GetInTensorCount(), " inputs and ", launch.GetOutTensorCount(),
                               " outputs, but the plan has ", planned_.GetInTensorCount(), " and ",
                               planned_.GetOutTensorCount());
    }
    for (size_t number = 0; number < byteSizes_.size(); ++number) {
        const TensorDesc &given = TensorAt(launch, number).desc;
        const TensorDesc &planned = TensorAt(planned_, number).desc;
        if (given != planned) {
            return InvalidArgument(TensorName(launch, number), " is ", given, ", but the plan is for ", planned);
        }
    }
    const char *other = launch.GetTarget() != planned_.GetTarget() ? "target" : "pin, tile or required promises";
    return InvalidArgument("the launch differs from the plan in its ",
                           launch.GetParam() != planned_.GetParam() ? "parameters" : other, "; call Init again");
}

Status Kernel::CheckMemory(const LaunchParam &launch, const RunInfo &run) const
{
    constexpr size_t kMaxOutputsByPairs = 16;
    const bool checksPairs = launch.GetOutTensorCount() <= kMaxOutputsByPairs;
    const size_t scratchBytes = info_.GetScratchBytes();
    if (scratchBytes != 0) {
        MKI_RETURN_IF_ERROR(CheckScratch(run.scratch, scratchBytes));
    }
    for (size_t number = 0; number < byteSizes_.size(); ++number) {
        const size_t bytes = byteSizes_[number];
        if (bytes == 0) {
            continue;
        }
        MKI_RETURN_IF_ERROR(CheckBuffer(launch, number, bytes));
        const void *data = TensorAt(launch, number).data;
        if (RangesMeet(data, bytes, run.scratch.data(), scratchBytes)) {
            return InvalidArgument(TensorName(launch, number), " overlaps the scratch");
        }
        for (size_t other = 0; checksPairs && number >= launch.GetInTensorCount() && other < number; ++other) {
            if (RangesMeet(data, bytes, TensorAt(launch, other).data, byteSizes_[other])) {
                MKI_RETURN_IF_ERROR(CheckOverlap(launch, number, other));
            }
        }
    }
    return checksPairs ? Status() : CheckManyOutputs(launch);
}

Status Kernel::CheckManyOutputs(const LaunchParam &launch) const
{
    const auto ofAny = [&](size_t number) { return ByteRange::Of(TensorAt(launch, number).data, byteSizes_[number]); };
    const auto ofOutput = [&](size_t number) {
        return number >= launch.GetInTensorCount() ? ofAny(number) : ByteRange();
    };
    return ForEachMeeting(byteSizes_.size(), ofOutput, ofAny, [&](size_t output, size_t other) {
        return other < output ? CheckOverlap(launch, output, other) : Status();
    });
}

Status Kernel::CheckOverlap(const LaunchParam &launch, size_t output, size_t other) const
{
    const Tensor &a = TensorAt(launch, output);
    const Tensor &b = TensorAt(launch, other);
    const size_t inputs = launch.GetInTensorCount();
    if (other < inputs && IsSameView(a, b)) {
        if (row_->family->promises.Include(Promise::IN_PLACE) && operation_->AllowsInPlace(output - inputs, other)) {
            return {};
        }
        return InvalidArgument(TensorName(launch, output), " is the same memory as ", TensorName(launch, other),
                               ", and ", GetName(), " does not work in place on it");
    }
    if (MayOverlap(a, b)) {
        return InvalidArgument(TensorName(launch, output), " overlaps ", TensorName(launch, other),
                               " without being the same view");
    }
    return {};
}

} // namespace Mki
