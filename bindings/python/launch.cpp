#include "bindings/python/launch.h"

#include <nanobind/ndarray.h>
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

// Each thread has its own plans and scratch, so that calls need no lock, and a `fork` finds none held.
Queue &QueueFor(const Device &device, StreamHandle stream)
{
    thread_local std::map<std::tuple<DeviceKind, int32_t, StreamHandle>, std::unique_ptr<Queue>> queues;
    std::unique_ptr<Queue> &queue = queues[{device.kind, device.ordinal, stream}];
    if (queue == nullptr) {
        queue = Unwrap(Queue::Create(device, stream));
    }
    return *queue;
}

NewArray NewPackedWeight(const TensorDesc &desc, const Device &device)
{
    PackedWeight weight = {desc, device, Unwrap(Buffer::Allocate(desc.ByteSize(), device))};
    void *data = weight.memory.Data();
    return {nb::cast(std::move(weight)), data};
}

// Memory of our own that any library can adopt through DLPack.
NewArray NewExportedArray(const TensorDesc &desc, const Device &device)
{
    auto memory = std::make_unique<Buffer>(Unwrap(Buffer::Allocate(std::max<size_t>(desc.ByteSize(), 1), device)));
    void *data = memory->Data();
    const nb::capsule owner(memory.release(), [](void *buffer) noexcept { delete static_cast<Buffer *>(buffer); });
    const DLTensor form = Bindings::ToDlTensor(desc, device);
    const SVector<size_t> shape(desc.dims.begin(), desc.dims.end());
    nb::ndarray<nb::array_api> array(data, shape.size(), shape.data(), owner, nullptr,
                                     {form.dtype.code, form.dtype.bits, form.dtype.lanes}, form.device.device_type,
                                     form.device.device_id);
    return {array.cast(), data};
}

/// The objects that a call returns.
class Outputs {
public:
    Outputs(Bindings::Call &call, const Arguments &arguments) : arguments_(arguments)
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
            objects_[index] = helpers.adopt(objects_[index], arguments_.GetFirstArray());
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

    const Arguments &arguments_;
    SVector<nb::object> objects_;
    SVector<size_t> exported_;
    bool hasOwnMemory_ = false;
};

// Unlike nanobind's guard, it lets a daemon thread outlast the interpreter.
class ReleasedGil {
public:
    ReleasedGil() = default;
    ReleasedGil(const ReleasedGil &) = delete;
    ReleasedGil &operator=(const ReleasedGil &) = delete;
    ~ReleasedGil()
    {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // Python is ending this thread by unwinding it, which would abort. It sleeps until the process is gone.
            while (true) {
                pause();
            }
        }
    }

private:
    PyThreadState *state_ = PyEval_SaveThread();
};

Status RunWithoutGil(Queue &queue, const Bindings::Call &call, const Kernel *plan, bool waits)
{
    const ReleasedGil released;
    MKI_RETURN_IF_ERROR(plan != nullptr ? queue.context.Run(*plan, call.GetLaunch())
                                        : queue.context.Run(call.GetOperation().GetName(), call.GetLaunch()));
    return waits ? queue.stream.Synchronize() : Status();
}

} // namespace

nb::object Launch(Bindings::Call &call, const Arguments &arguments, const Kernel *plan)
{
    Queue &queue = QueueFor(call.GetDevice(), arguments.GetStream());
    Check(queue.stream.TakeError().At("an earlier call on this stream"));
    Outputs outputs(call, arguments);
    Check(RunWithoutGil(queue, call, plan, outputs.HasOwnMemory()));
    return outputs.Release();
}

void Synchronize(const Device &device, StreamHandle stream)
{
    Queue &queue = QueueFor(device, stream);
    Check([&queue] {
        const ReleasedGil released;
        return queue.stream.Synchronize();
    }());
}

} // namespace Mki::Python
