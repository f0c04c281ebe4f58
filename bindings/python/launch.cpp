#include "bindings/python/launch.h"
#include "bindings/python/released_gil.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

#include "bindings/common/queue.h"
#include "bindings/python/helpers.h"

namespace Mki::Python {
namespace {

using Bindings::Queue;

using Queues = std::map<std::tuple<DeviceKind, int32_t, StreamHandle>, std::unique_ptr<Queue>>;

Queue &QueueIn(Queues &queues, const Device &device, StreamHandle stream)
{
    std::unique_ptr<Queue> &queue = queues[{device.kind, device.ordinal, stream}];
    if (queue == nullptr) {
        queue = Unwrap(Queue::Create(device, stream));
    }
    return *queue;
}

// A CUDA graph outlives the thread that captured it, and reports its errors here on whatever stream it is replayed.
// The GIL guards them.
Queues &CapturedQueues()
{
    static auto &queues = *new Queues();
    return queues;
}

// Each thread has its own plans and scratch, so that calls need no lock, and a `fork` finds none held.
Queue &QueueFor(const Device &device, StreamHandle stream)
{
    thread_local Queues queues;
    Queue &own = QueueIn(queues, device, stream);
    return own.stream.IsCapturing() ? QueueIn(CapturedQueues(), device, stream) : own;
}

/// The objects that a call returns.
class Outputs {
public:
    Outputs(Bindings::Call &call, const Arguments &arguments) : call_(call), arguments_(arguments)
    {
        for (Tensor &tensor : call.GetLaunch().GetOutTensors()) {
            const size_t index = objects_.size();
            if (const nb::handle given = arguments.GetOutput(index); given.is_valid()) {
                NoteWrite(given);
                objects_.push_back(nb::borrow(given));
                continue;
            }
            try {
                Allocate(tensor, call.GetDevice());
            } catch (nb::python_error &error) {
                RaiseAt(error, call.NameOf({true, index}));
            }
        }
    }

    /// Whether some memory is ours. No library knows its stream, so it has to be ready when it is handed over.
    bool HasOwnMemory() const { return hasOwnMemory_; }

    nb::object Release()
    {
        for (const size_t index : exported_) {
            try {
                objects_[index] = Adopt(objects_[index], call_.GetLaunch().GetOutDesc(index),
                                        arguments_.GetFirstArray(), arguments_.GetStream());
            } catch (nb::python_error &error) {
                RaiseAt(error, call_.NameOf({true, index}));
            }
        }
        if (objects_.size() == 1) {
            return std::move(objects_[0]);
        }
        nb::list all;
        for (const nb::object &object : objects_) {
            all.append(object);
        }
        return nb::tuple(all);
    }

private:
    // Before the launch, which may write and still fail.
    static void NoteWrite(nb::handle output)
    {
        if (!output.type().is(nb::type<PackedWeight>()) && ArrayKind::Of(output).GetLibrary() == Library::TORCH) {
            helpers.noteTorchWrite(output);
        }
    }

    void Allocate(Tensor &tensor, const Device &device)
    {
        TensorDesc &desc = tensor.desc;
        desc.strides.clear(); // a plan may have been made for others, and will then refuse
        NewArray made = desc.IsPacked() ? NewPackedWeight(desc, device)
                                        : arguments_.GetFirstKind().Allocate(desc, device, arguments_.GetStream());
        hasOwnMemory_ = hasOwnMemory_ || desc.IsPacked() || !made.array.is_valid();
        if (!made.array.is_valid()) {
            exported_.push_back(objects_.size());
            made = NewExportedArray(desc, device);
        }
        tensor.data = made.data;
        tensor.dataSize = desc.ByteSize();
        objects_.push_back(std::move(made.array));
    }

    const Bindings::Call &call_;
    const Arguments &arguments_;
    SVector<nb::object> objects_;
    SVector<size_t> exported_;
    bool hasOwnMemory_ = false;
};

// The library's allocator knows its streams and graphs, so its memory may go right after the launch.
NewArray ScratchOfLibrary(const Kernel &plan, const Device &device, const Arguments &arguments)
{
    const auto bytes = static_cast<int64_t>(plan.GetKernelInfo().GetScratchBytes());
    if (device.IsCpu() || bytes == 0) {
        return {};
    }
    return arguments.GetFirstKind().Allocate({.dtype = TENSOR_DTYPE_UINT8, .dims = {bytes}}, device,
                                             arguments.GetStream());
}

Status RunWithoutGil(Queue &queue, const Kernel &plan, const LaunchParam &launch, void *scratch, bool waits)
{
    const ReleasedGil released;
    const std::span given(static_cast<std::byte *>(scratch),
                          scratch != nullptr ? plan.GetKernelInfo().GetScratchBytes() : 0);
    MKI_RETURN_IF_ERROR(given.empty() ? queue.context.Run(plan, launch)
                                      : plan.Run(launch, {.stream = &queue.stream, .scratch = given}));
    return waits ? queue.stream.Synchronize() : Status();
}

// The seed is a parameter, so each needs a plan of its own, which must not crowd the others out of the cache.
std::unique_ptr<Kernel> PlanWithFreshSeed(Bindings::Call &call)
{
    uint32_t seed = 0;
    if (getentropy(&seed, sizeof(seed)) != 0) { // a generator of our own would repeat itself after a `fork`
        Raise(PyExc_RuntimeError, "the system gives no random seed; pass randSeed");
    }
    Any param = call.GetLaunch().GetParam();
    Check(param.SetField(kSeedField, int64_t{seed}));
    call.GetLaunch().SetParam(param);
    return Unwrap(call.GetOperation().Plan(call.GetLaunch()));
}

} // namespace

Bindings::Call NewCall(const Operation &operation, const Any &param)
{
    helpers.FollowTorch();
    return {operation, param};
}

nb::object LaunchWithFreshSeed(Bindings::Call &call, const Arguments &arguments)
{
    return Launch(call, arguments, PlanWithFreshSeed(call).get());
}

nb::object CompleteAndLaunch(Bindings::Call &call, const Arguments &arguments)
{
    Check(call.Complete());
    return arguments.LacksSeed() ? LaunchWithFreshSeed(call, arguments) : Launch(call, arguments, nullptr);
}

nb::object Launch(Bindings::Call &call, const Arguments &arguments, const Kernel *plan)
{
    // No queue is kept for a communicator, since MPI may give a freed one's handle to another.
    const std::unique_ptr<Queue> ofRanks =
        arguments.GetCommunicator()
            ? Unwrap(Queue::Create(call.GetDevice(), arguments.GetStream(), arguments.GetCommunicator()))
            : nullptr;
    Queue &queue = ofRanks != nullptr ? *ofRanks : QueueFor(call.GetDevice(), arguments.GetStream());
    Check(queue.stream.TakeError().At("an earlier call on this stream"));
    Outputs outputs(call, arguments);
    plan = plan != nullptr ? plan : Unwrap(queue.context.Plan(call.GetOperation().GetName(), call.GetLaunch()));
    const NewArray scratch = ScratchOfLibrary(*plan, call.GetDevice(), arguments);
    Check(RunWithoutGil(queue, *plan, call.GetLaunch(), scratch.data, outputs.HasOwnMemory()));
    return outputs.Release();
}

void Synchronize(const Device &device, StreamHandle stream)
{
    Queue &queue = QueueFor(device, stream);
    Check([&queue] {
        const ReleasedGil released;
        return queue.stream.Synchronize();
    }());
    for (const auto &[key, captured] : CapturedQueues()) {
        if (captured != nullptr && captured->stream.GetDevice() == device) {
            Check(captured->stream.TakeError().At("a CUDA graph"));
        }
    }
}

} // namespace Mki::Python
