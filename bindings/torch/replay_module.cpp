// `mki.torch._replay`: plans the steps that a rule of `mki.torch` lists, and launches them on plain addresses. So it
// needs no LibTorch, and works with any version of PyTorch.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "asdops/context.h"
#include "bindings/torch/replay.h"
#include "op_desc/param_json.h"

namespace Mki::Torch::Detail {
namespace {

using Numbers = std::vector<int64_t>;

// Steps name memory by its place in a call's list. This is the memory of all intermediate tensors.
constexpr int64_t kWorkspace = -1;

// A view within that memory.
struct Place {
    int64_t memory = kWorkspace;
    int64_t byteOffset = 0;
};

struct Step {
    std::unique_ptr<Kernel> kernel;
    LaunchParam launch;
    std::vector<Place> places; // of the inputs, then the outputs
};

void Check(const Status &status)
{
    if (!status.Ok()) {
        throw nanobind::value_error(status.Message().c_str());
    }
}

template <class T> T Unwrap(Result<T> result)
{
    Check(result.GetStatus());
    return *std::move(result);
}

// From `(dtype, shape, strides, ...)`, or None for an absent input.
Tensor Describe(nanobind::handle view)
{
    if (view.is_none()) {
        return {};
    }
    const auto dims = nanobind::cast<Numbers>(view[1]);
    const auto strides = nanobind::cast<Numbers>(view[2]);
    const TensorDesc desc = {.dtype = static_cast<TensorDType>(nanobind::cast<uint8_t>(view[0])),
                             .dims = {dims.begin(), dims.end()},
                             .strides = {strides.begin(), strides.end()}};
    Check(desc.Validate());
    return {desc, nullptr, desc.ByteSize()};
}

LaunchParam Prepare(const Operation &operation, const std::string &param, nanobind::handle inputs)
{
    LaunchParam launch;
    launch.SetParam(Unwrap(ParseParam(*operation.GetSpec().param, param)));
    for (const nanobind::handle view : inputs) {
        launch.AddInTensor(Describe(view));
    }
    return launch;
}

nanobind::list Infer(const std::string &opName, const std::string &param, nanobind::handle inputs)
{
    const Operation &operation = *Unwrap(FindOperation(opName));
    LaunchParam launch = Prepare(operation, param, inputs);
    Check(operation.InferShape(launch));
    nanobind::list shapes;
    for (const Tensor &output : launch.GetOutTensors()) {
        const Numbers dims(output.desc.dims.begin(), output.desc.dims.end());
        shapes.append(nanobind::make_tuple(static_cast<int>(output.desc.dtype), dims));
    }
    return shapes;
}

class PlannedReplay final : public Replay {
public:
    PlannedReplay(nanobind::handle steps, nanobind::handle arguments, nanobind::handle results, size_t workspaceBytes,
                  int32_t threads)
        : workspaceBytes_(workspaceBytes)
    {
        for (const nanobind::handle step : steps) {
            AddStep(step, Target::Cpu(std::min(threads, Target::kMaxWorkers)));
        }
        for (const nanobind::handle view : arguments) {
            arguments_.push_back(Describe(view).desc);
        }
        for (const nanobind::handle view : results) {
            outputs.push_back({InfoOf(static_cast<TensorDType>(nanobind::cast<uint8_t>(view[0]))).torchCode,
                               nanobind::cast<Numbers>(view[1]), nanobind::cast<Numbers>(view[2])});
        }
    }

    bool Run(std::span<void *const> memory) const override
    {
        if (outputs.empty() && OverlapsTarget(memory)) {
            return false;
        }
        // A large workspace is not kept: the thread would hold it for good.
        constexpr size_t kKeptBytes = size_t{4} << 20;
        thread_local Buffer kept;
        thread_local Context context;
        Buffer passing;
        Buffer &workspace = workspaceBytes_ <= kKeptBytes ? kept : passing;
        if (workspace.Size() < workspaceBytes_) {
            Result<Buffer> grown = Buffer::Allocate(workspaceBytes_);
            if (!grown.Ok()) {
                return false;
            }
            workspace = *std::move(grown);
        }
        return std::ranges::all_of(steps_, [&](const Step &step) {
            LaunchParam launch = step.launch;
            const size_t inputs = launch.GetInTensorCount();
            for (size_t i = 0; i < step.places.size(); ++i) {
                const Place &place = step.places[i];
                void *first = place.memory == kWorkspace ? workspace.Data() : memory[place.memory];
                Tensor &tensor = i < inputs ? launch.GetInTensor(i) : launch.GetOutTensor(i - inputs);
                tensor.data = first != nullptr ? static_cast<std::byte *>(first) + place.byteOffset : nullptr;
            }
            return context.Run(*step.kernel, launch).Ok();
        });
    }

private:
    // PyTorch refuses that. A launch would not see it if an earlier step has copied the argument.
    bool OverlapsTarget(std::span<void *const> memory) const
    {
        const Tensor target = {arguments_[0], memory[0]};
        for (size_t i = 1; i < arguments_.size(); ++i) {
            const Tensor other = {arguments_[i], memory[i]};
            const auto gap = reinterpret_cast<uintptr_t>(target.data) - reinterpret_cast<uintptr_t>(other.data);
            if ((gap < other.desc.ByteSize() || -gap < target.desc.ByteSize()) &&
                (gap != 0 || other.desc != target.desc)) {
                return true;
            }
        }
        return false;
    }

    // From `(operation, parameters, inputs, outputs, places)`.
    void AddStep(nanobind::handle given, const Target &target)
    {
        const Operation &operation = *Unwrap(FindOperation(nanobind::cast<std::string>(given[0])));
        Step &step = steps_.emplace_back();
        step.launch = Prepare(operation, nanobind::cast<std::string>(given[1]), nanobind::object(given[2]));
        step.launch.SetTarget(target);
        for (const nanobind::handle view : nanobind::object(given[3])) {
            step.launch.AddOutTensor(Describe(view));
        }
        for (const nanobind::handle place : nanobind::object(given[4])) {
            step.places.push_back({nanobind::cast<int64_t>(place[0]), nanobind::cast<int64_t>(place[1])});
        }
        step.kernel = Unwrap(operation.Plan(step.launch));
    }

    size_t workspaceBytes_;
    std::vector<TensorDesc> arguments_;
    std::vector<Step> steps_;
};

// Python's share in a replay. `intercept.cpp` takes another, through the address.
struct Handle {
    Handle(nanobind::handle steps, nanobind::handle arguments, nanobind::handle results, size_t workspaceBytes,
           int32_t threads)
        : replay(std::make_shared<PlannedReplay>(steps, arguments, results, workspaceBytes, threads))
    {
    }

    bool Run(const nanobind::list &addresses) const
    {
        SVector<void *> memory;
        for (const nanobind::handle address : addresses) {
            memory.push_back(std::bit_cast<void *>(nanobind::cast<uintptr_t>(address)));
        }
        const nanobind::gil_scoped_release released;
        return replay->Run(memory);
    }

    uintptr_t Address() const { return reinterpret_cast<uintptr_t>(&replay); }

    std::shared_ptr<const Replay> replay;
};

} // namespace

NB_MODULE(_replay, module) // NOLINT(performance-unnecessary-value-param)
{
    nanobind::set_leak_warnings(false); // PyTorch's dispatcher keeps the Python kernels, and their replays, to the end
    const nanobind::dict dtypes;
    for (const Mki::TensorDType dtype : Mki::kComputeDtypes) {
        dtypes[Mki::ToString(dtype).c_str()] = static_cast<int>(dtype);
    }
    module.attr("DTYPES") = dtypes;
    module.def("infer", &Infer);
    nanobind::class_<Handle>(module, "Replay")
        .def(nanobind::init<nanobind::handle, nanobind::handle, nanobind::handle, size_t, int32_t>())
        .def("run", &Handle::Run)
        .def("address", &Handle::Address);
}

} // namespace Mki::Torch::Detail
