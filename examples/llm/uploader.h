#pragma once

#include <functional>
#include <string>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/elewise.h"
#include "asdops/params/pack_weight.h"
#include "examples/llm/checkpoint.h"
#include "examples/llm/memory.h"
#include "examples/llm/quantised_matrix.h"

namespace Llm {

/// Copies between float tensors of any dtypes and strides.
Mki::Status Convert(Mki::Context &context, const Mki::Tensor &from, const Mki::Tensor &to);

/// Brings a checkpoint's tensors to the device, and packs them there. `name` is for messages.
class Uploader {
public:
    Uploader(const Checkpoint &checkpoint, Arena &arena, Mki::TensorDType activations, const Mki::Target &target,
             Mki::Stream &stream)
        : checkpoint_(checkpoint), arena_(arena), activations_(activations), target_(target), stream_(stream),
          context_({.target = target, .stream = &stream})
    {
    }

    /// Finds the memory of a tensor that is to last. By default it comes from the arena.
    std::function<Mki::Result<Mki::Tensor>(const Mki::TensorDesc &)> place;

    // These give tensors that last.
    Mki::Result<Mki::Tensor> Allocate(const Mki::TensorDesc &desc)
    {
        return place ? place(desc) : arena_.Allocate(desc);
    }
    Mki::Result<Mki::Tensor> JoinAndPack(const std::string &name, const std::vector<Stored> &parts, bool isTransposed,
                                         const AsdOps::OpParam::PackWeight &packing);
    Mki::Result<Mki::Tensor> Pack(const std::string &name, const Mki::Tensor &joined,
                                  const AsdOps::OpParam::PackWeight &packing);
    Mki::Result<Mki::Tensor> Import(const std::string &name, std::span<const QuantisedMatrix> parts);
    Mki::Result<Mki::Tensor> Upload(const std::vector<float> &values, Mki::TensorDType dtype);

    // These give tensors that last until the next call.
    Mki::Result<Mki::Tensor> Read(const Stored &stored);
    Mki::Result<Mki::Tensor> ReadAsFloat32(const Stored &stored);

    Mki::Status ReadInto(const Stored &stored, const Mki::Tensor &onDevice);
    /// Stacks tensors of the checkpoint along the first axis of `whole`, which is on the device.
    Mki::Status Join(const std::vector<Stored> &parts, bool isTransposed, const Mki::Tensor &whole);
    Mki::Status Update(const Mki::Tensor &tensor, AsdOps::OpParam::Elewise::ElewiseType function,
                       const Mki::Tensor &operand = {});
    Mki::Result<std::vector<float>> Download(const Mki::Tensor &tensor);

private:
    Mki::Result<Mki::Tensor> RunIntoArena(const std::string &name, std::string_view opName, const Mki::Any &param,
                                          std::span<const Mki::Tensor> inputs);
    Mki::Result<Mki::Tensor> Stage(const Mki::TensorDesc &desc, Mki::Buffer &buffer) const;

    const Checkpoint &checkpoint_;
    Arena &arena_;
    Mki::TensorDType activations_;
    const Mki::Target &target_;
    Mki::Stream &stream_;
    Mki::Context context_;
    std::vector<std::byte> onHost_;
    Mki::Buffer aligned_;
    Mki::Buffer joined_;
};

} // namespace Llm
