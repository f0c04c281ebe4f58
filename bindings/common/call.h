#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "bindings/common/dlpack.h"
#include "mki/operation.h"

namespace Mki::Bindings {

/// The place of a tensor in a call.
struct Slot {
    bool isOutput = false;
    size_t index = 0;
};

struct Plan;

/// A call as a binding puts it together: the tensors say which device it is for, and outputs may be left out.
class Call {
public:
    Call() = default;
    Call(const Operation &operation, const Any &param) : operation_(&operation) { launch_.SetParam(param); }

    const Operation &GetOperation() const { return *operation_; }
    LaunchParam &GetLaunch() { return launch_; }
    const LaunchParam &GetLaunch() const { return launch_; }
    /// That of the tensors so far, or the CPU.
    Device GetDevice() const { return device_.value_or(Device()); }

    /// An empty name removes the pin.
    Status Pin(std::string_view kernel);
    /// Adds a promise by its name, such as `batchInvariant`.
    Status Require(std::string_view promise);
    /// Without this, a call takes OpenMP's thread count as it is now.
    Status SetThreads(const FieldValue &threads);

    /// As `NormOperation: input 1 (weight)`.
    std::string NameOf(Slot slot) const;
    /// Grows the call to have that slot, with absent tensors.
    Tensor &TensorAt(Slot slot);
    /// Fills an absent tensor. It refuses a device that differs from that of the tensors before.
    Status Set(Slot slot, Tensor tensor, const Device &device);
    Status Set(Slot slot, const DLTensor &tensor);

    /// Once the tensors are set: chooses the target, unless one is named, and infers the outputs that are absent.
    Status Complete(std::string_view target = {});
    /// These complete the call first. An explanation is JSON, and has the reason if the call is invalid.
    Result<Plan> MakePlan(std::string_view target = {});
    std::string Explain(std::string_view target = {});

    /// Becomes the plan's call, without its tensors. It reuses its storage.
    void StartLike(const Plan &plan);
    /// Stands in for `Complete` after `StartLike`: outputs that are absent get the plan's descriptors.
    void CompleteLike(const Plan &plan);

private:
    Status UseDevice(const Device &device);
    Status ChooseTarget(std::string_view name);
    void DropTrailingAbsentInputs();
    Status InferAbsentOutputs();

    const Operation *operation_ = nullptr;
    LaunchParam launch_;
    std::optional<Device> device_;
    std::optional<int32_t> threads_;
};

/// It never changes, so threads may share it.
struct Plan {
    Call call;
    std::shared_ptr<const Kernel> kernel;
    bool lacksSeed = false; ///< Python then draws one for each run.
};

/// Every operation with its inputs, parameters and kernels, as JSON.
std::string DescribeOperations();

} // namespace Mki::Bindings
