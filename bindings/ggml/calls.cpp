#include "bindings/ggml/calls.h"

namespace Mki::Ggml {

void Calls::Add(std::string_view operation, const Any &param, std::initializer_list<Tensor> inputs,
                std::initializer_list<Tensor> outputs)
{
    LaunchParam &launch = calls_.emplace_back(operation, LaunchParam(), node_).launch;
    launch.SetTarget(target_);
    launch.SetParam(param);
    launch.GetInTensors() = inputs;
    launch.GetOutTensors() = outputs;
}

Result<Tensor> Calls::Temporary(const TensorDesc &desc)
{
    if (temporary_ != nullptr && *temporary_ != nullptr && (*temporary_)->Size() >= desc.ByteSize()) {
        return Tensor{desc, memory_.emplace_back(*temporary_)->Data(), desc.ByteSize()};
    }
    MKI_ASSIGN_OR_RETURN(Tensor tensor, Lasting(desc));
    if (temporary_ != nullptr) {
        *temporary_ = memory_.back();
    }
    return tensor;
}

Result<Tensor> Calls::Lasting(const TensorDesc &desc)
{
    if (temporary_ == nullptr) {
        return Tensor{desc, nullptr, desc.ByteSize()};
    }
    MKI_ASSIGN_OR_RETURN(Buffer buffer, Buffer::Allocate(desc.ByteSize()));
    return Tensor{desc, memory_.emplace_back(std::make_shared<Buffer>(std::move(buffer)))->Data(), desc.ByteSize()};
}

Status Calls::Check() const
{
    for (const Call &call : calls_) {
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(call.operation));
        MKI_RETURN_IF_ERROR(operation->Plan(call.launch).GetStatus());
    }
    return {};
}

} // namespace Mki::Ggml
