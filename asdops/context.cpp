#include "asdops/context.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "asdops/internal/plan_cache.h"
#include "mki/internal/hooks.h"
#include "mki/runtime/cuda/runtime.h"

namespace Mki {

struct Context::State {
    explicit State(const ContextOptions &given) : options(given), plans(given.maxPlans, given.maxPlanBytes)
    {
        run.stream = options.stream;
        run.executor = options.executor;
        run.communicator = options.communicator;
    }

    Status EnsureStream()
    {
        if (run.stream == nullptr) {
            MKI_ASSIGN_OR_RETURN(ownStream, Stream::Create(options.target.device));
            run.stream = &ownStream;
        }
        return {};
    }

    Result<Buffer> AllocateScratch(size_t bytes) const
    {
        const Device &device = options.target.device;
        if (device.IsCpu()) {
            return Buffer::Allocate(bytes);
        }
        const Cuda::OutsideCapture outside; // the host may be capturing this stream or another
        // The old scratch is about to be freed, and cudaFree need not wait for its users.
        if (scratch.Size() != 0 && !isScratchCaptured) {
            MKI_RETURN_IF_ERROR(Cuda::Synchronize(device.ordinal, run.stream->Handle()));
        }
        return Buffer::Allocate(bytes, device);
    }

    Status GrowScratch(size_t bytes)
    {
        MKI_RETURN_IF_ERROR(EnsureStream());
        if (isScratchBorrowed) {
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "needs ", bytes, " bytes of scratch and has ",
                        run.scratch.size(), " from UseScratch");
        }
        isScratchCaptured = isScratchCaptured || run.stream->IsCapturing(); // nothing may wait for its users then
        // The headroom keeps a slowly growing workload from allocating at every step.
        const size_t headroom = std::min(run.scratch.size() / 2, SIZE_MAX - bytes);
        MKI_ASSIGN_OR_RETURN(Buffer grown, AllocateScratch(bytes + headroom));
        if (std::exchange(isScratchCaptured, false)) {
            capturedScratch.push_back(std::move(scratch));
        }
        scratch = std::move(grown);
        run.scratch = {scratch.Data(), scratch.Size()};
        return {};
    }

    // Adds the context's pin and required promises to the call, and then looks up its plan.
    Result<const Kernel *> Plan(std::string_view opName, LaunchParam &launch)
    {
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opName));
        if (const auto pin = pins.find(operation->GetName()); pin != pins.end() && launch.GetPin().empty()) {
            launch.SetPin(pin->second);
        }
        launch.SetRequired({launch.GetRequired(), options.required});
        if (run.stream == nullptr) {
            MKI_RETURN_IF_ERROR(EnsureStream().At(operation->GetName()));
        }
        Result<const Kernel *> kernel = plans.Get(*operation, launch);
        if (!kernel.Ok()) [[unlikely]] {
            ObserveRefusal(*operation, launch, run, kernel.GetStatus());
        }
        return kernel;
    }

    Status RunCall(std::string_view opName)
    {
        MKI_ASSIGN_OR_RETURN(const Kernel *kernel, Plan(opName, call));
        return Launch(*kernel, call, options.peerCheck);
    }

    Status Launch(const Kernel &kernel, const LaunchParam &launch, PeerCheck peerCheck)
    {
        run.peerCheck = peerCheck;
        if (const size_t bytes = kernel.GetKernelInfo().GetScratchBytes(); bytes != 0) {
            if (bytes > run.scratch.size()) {
                MKI_RETURN_IF_ERROR(GrowScratch(bytes).At(kernel.GetOperation().GetName()));
            }
            isScratchCaptured = isScratchCaptured || run.stream->IsCapturing();
        }
        return kernel.Run(launch, run);
    }

    Status CheckDevice(std::string_view opName, const LaunchParam &launch) const
    {
        if (launch.GetTarget().device != options.target.device) {
            return InvalidArgument(opName, ": the call is for ", launch.GetTarget().device, ", but the context is for ",
                                   options.target.device);
        }
        return {};
    }

    ContextOptions options;
    PlanCache plans;
    std::map<std::string_view, std::string> pins; // by name, since a plug-in replaces an operation
    LaunchParam call; // reused, so that a call with many tensors does not allocate each time
    RunInfo run;
    Stream ownStream;
    Buffer scratch;
    bool isScratchBorrowed = false;
    bool isScratchCaptured = false;
    std::vector<Buffer> capturedScratch; // outgrown, but CUDA graphs still point at it
};

Context::Context(const ContextOptions &options) : state_(std::make_unique<State>(options)) {}
Context::Context(Context &&) noexcept = default;
Context &Context::operator=(Context &&) noexcept = default;
Context::~Context() = default;

Status Context::Run(std::string_view opName, const Any &param, std::span<const Tensor> inputs,
                    std::span<const Tensor> outputs)
{
    LaunchParam &call = state_->call;
    call.SetTarget(state_->options.target);
    call.SetPin({});
    call.SetRequired({});
    call.SetTile({});
    call.SetParam(param);
    call.GetInTensors().assign(inputs.begin(), inputs.end());
    call.GetOutTensors().assign(outputs.begin(), outputs.end());
    return state_->RunCall(opName);
}

Status Context::Run(std::string_view opName, const LaunchParam &launch)
{
    MKI_RETURN_IF_ERROR(state_->CheckDevice(opName, launch));
    state_->call = launch;
    return state_->RunCall(opName);
}

Result<const Kernel *> Context::Plan(std::string_view opName, LaunchParam &launch)
{
    MKI_RETURN_IF_ERROR(state_->CheckDevice(opName, launch));
    return state_->Plan(opName, launch);
}

Status Context::Run(const Kernel &plan, const LaunchParam &launch)
{
    MKI_RETURN_IF_ERROR(state_->CheckDevice(plan.GetOperation().GetName(), launch));
    MKI_RETURN_IF_ERROR(state_->EnsureStream().At(plan.GetOperation().GetName()));
    const bool isUnchecked = state_->options.peerCheck == PeerCheck::NEVER;
    return state_->Launch(plan, launch, isUnchecked ? PeerCheck::NEVER : PeerCheck::ONCE);
}

Status Context::Synchronize()
{
    MKI_ASSIGN_OR_RETURN(Stream * stream, GetStream());
    return stream->Synchronize();
}

Result<Stream *> Context::GetStream()
{
    MKI_RETURN_IF_ERROR(state_->EnsureStream());
    return state_->run.stream;
}

Status Context::Pin(std::string_view opName, std::string_view kernelName)
{
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opName));
    if (!kernelName.empty()) {
        MKI_RETURN_IF_ERROR(operation->FindKernel(kernelName).GetStatus());
    }
    state_->pins[operation->GetName()] = kernelName;
    return {};
}

Status Context::ReserveScratch(size_t bytes)
{
    return bytes > state_->run.scratch.size() ? state_->GrowScratch(bytes).At("ReserveScratch") : Status();
}

void Context::UseScratch(std::span<std::byte> scratch)
{
    state_->run.scratch = scratch;
    state_->isScratchBorrowed = true;
}

PlanCacheStats Context::GetPlanCacheStats() const
{
    return {state_->plans.Size(), state_->plans.Hits(), state_->plans.Misses(), state_->plans.StateBytes()};
}

} // namespace Mki
