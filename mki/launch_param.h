#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "mki/any.h"
#include "mki/export.h"
#include "mki/promises.h"
#include "mki/target.h"
#include "mki/tensor.h"

namespace Mki {

/// One call: its parameter struct, tensors and target, with an optional pin, tile and required promises. Planning reads
/// all of it except the tensors' memory.
class MKI_API LaunchParam {
public:
    using InTensors = SVector<Tensor, 6>;
    using OutTensors = SVector<Tensor, 2>;

    void SetParam(const Any &param) { param_ = param; }
    const Any &GetParam() const { return param_; }
    /// Unchecked, like `Any::Get`.
    template <HasFields T> const T &GetParam() const { return param_.Get<T>(); }

    /// `{}` is an absent optional input; trailing ones may be left off.
    void AddInTensor(const Tensor &tensor) { inTensors_.push_back(tensor); }
    void AddOutTensor(const Tensor &tensor) { outTensors_.push_back(tensor); }
    size_t GetInTensorCount() const { return inTensors_.size(); }
    size_t GetOutTensorCount() const { return outTensors_.size(); }
    bool HasInTensor(size_t index) const { return index < inTensors_.size() && inTensors_[index].desc.IsPresent(); }
    Tensor &GetInTensor(size_t index) { return inTensors_.at(index); }
    Tensor &GetOutTensor(size_t index) { return outTensors_.at(index); }
    const Tensor &GetInTensor(size_t index) const { return inTensors_.at(index); }
    const Tensor &GetOutTensor(size_t index) const { return outTensors_.at(index); }
    InTensors &GetInTensors() { return inTensors_; }
    OutTensors &GetOutTensors() { return outTensors_; }
    const InTensors &GetInTensors() const { return inTensors_; }
    const OutTensors &GetOutTensors() const { return outTensors_; }
    const TensorDesc &GetInDesc(size_t index) const { return GetInTensor(index).desc; }
    const TensorDesc &GetOutDesc(size_t index) const { return GetOutTensor(index).desc; }

    /// The default is this CPU.
    void SetTarget(const Target &target) { target_ = target; }
    const Target &GetTarget() const { return target_; }

    /// Selects this kernel or fails. Empty leaves the choice to the operation.
    void SetPin(std::string_view kernelName) { pin_ = kernelName; }
    const std::string &GetPin() const { return pin_; }

    /// Only kernels that make these promises accept the call.
    void SetRequired(Promises promises) { required_ = promises; }
    Promises GetRequired() const { return required_; }

    /// Asks that the work be split into tiles with these extents, one for each axis of output 0. They need not divide
    /// it and may exceed it. A tile never changes the results, and a kernel that cannot take one ignores it.
    void SetTile(const Dims &tile) { tile_ = tile; }
    const Dims &GetTile() const { return tile_; }

    /// Whether one plan serves both calls: they differ in their tensors' memory at most.
    bool PlansLike(const LaunchParam &other) const;
    /// Agrees with `PlansLike`.
    uint64_t PlanHash() const;

private:
    Target target_ = Target::Cpu();
    Promises required_;
    std::string pin_;
    Dims tile_;
    Any param_;
    InTensors inTensors_;
    OutTensors outTensors_;
};

} // namespace Mki
