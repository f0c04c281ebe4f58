#include "examples/llm/uploader.h"

#include "asdops/params/copy.h"

namespace Llm {

using namespace Mki;
using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::PackWeight;

Status Convert(Context &context, const Tensor &from, const Tensor &to)
{
    return from.desc.dtype == to.desc.dtype
               ? context.Run("Copy", AsdOps::OpParam::Copy(), {from}, {to})
               : context.Run("Elewise", Elewise{Elewise::ELEWISE_CAST, to.desc.dtype}, {from}, {to});
}

Status Uploader::Update(const Tensor &tensor, Elewise::ElewiseType function, const Tensor &operand)
{
    return context_.Run("Elewise", Elewise{function}, {tensor, operand}, {tensor});
}

Result<std::vector<float>> Uploader::Download(const Tensor &tensor)
{
    MKI_ASSIGN_OR_RETURN(const Tensor wide, Stage(Desc(TENSOR_DTYPE_FLOAT, tensor.desc.dims), joined_));
    std::vector<float> values(wide.Numel());
    MKI_RETURN_IF_ERROR(Convert(context_, tensor, wide));
    MKI_RETURN_IF_ERROR(CopyMemory(values.data(), wide.data, wide.dataSize, stream_));
    MKI_RETURN_IF_ERROR(stream_.Synchronize());
    return values;
}

Result<Tensor> Uploader::Upload(const std::vector<float> &values, TensorDType dtype)
{
    MKI_ASSIGN_OR_RETURN(const Tensor wide, Stage(Desc(TENSOR_DTYPE_FLOAT, {std::ssize(values)}), joined_));
    MKI_ASSIGN_OR_RETURN(Tensor uploaded, Allocate(Desc(dtype, wide.desc.dims)));
    MKI_RETURN_IF_ERROR(CopyMemory(wide.data, values.data(), wide.dataSize, stream_));
    MKI_RETURN_IF_ERROR(Convert(context_, wide, uploaded));
    MKI_RETURN_IF_ERROR(stream_.Synchronize());
    return uploaded;
}

Result<Tensor> Uploader::JoinAndPack(const std::string &name, const std::vector<Stored> &parts, bool isTransposed,
                                     const PackWeight &packing)
{
    const size_t outputAxis = isTransposed ? 1 : 0;
    TensorDType dtype = parts[0].desc.dtype;
    int64_t outputs = 0;
    for (const Stored &part : parts) {
        outputs += part.desc.dims[outputAxis];
        dtype = part.desc.dtype == dtype ? dtype : TENSOR_DTYPE_FLOAT;
    }
    if (packing.format == PackWeight::PACK_NATIVE && activations_ != TENSOR_DTYPE_FLOAT) {
        dtype = activations_; // only float32 activations go with weights of another dtype
    }
    const int64_t inputs = parts[0].desc.dims[1 - outputAxis];
    MKI_ASSIGN_OR_RETURN(const Tensor joined, Stage(Desc(dtype, {outputs, inputs}), joined_));
    MKI_RETURN_IF_ERROR(Join(parts, isTransposed, joined));
    return Pack(name, joined, packing);
}

Result<Tensor> Uploader::Pack(const std::string &name, const Tensor &joined, const PackWeight &packing)
{
    return RunIntoArena(name, "PackWeight", packing, {&joined, 1});
}

Result<Tensor> Uploader::Import(const std::string &name, std::span<const QuantisedMatrix> parts)
{
    MKI_ASSIGN_OR_RETURN(const QuantisedMatrix whole, QuantisedMatrix::Join(parts));
    std::vector<Tensor> inputs;
    std::vector<Buffer> copies;
    for (const QuantisedMatrix::Input &input : whole.inputs) {
        Tensor &tensor = inputs.emplace_back(input.tensor);
        if (!target_.IsCpu() && tensor.desc.IsPresent()) {
            MKI_ASSIGN_OR_RETURN(tensor, Stage(tensor.desc, copies.emplace_back()));
            MKI_RETURN_IF_ERROR(CopyMemory(tensor.data, input.tensor.data, tensor.dataSize, stream_));
        }
    }
    MKI_ASSIGN_OR_RETURN(Tensor packed,
                         RunIntoArena(name, "ImportWeight", AsdOps::OpParam::ImportWeight{whole.source}, inputs));
    if (const Dims dims = {whole.rows, whole.columns}; packed.desc.dims != dims) {
        return InvalidArgument(name, " is ", packed.desc, ", but the model's config calls for ", dims);
    }
    return packed;
}

Result<Tensor> Uploader::RunIntoArena(const std::string &name, std::string_view opName, const Any &param,
                                      std::span<const Tensor> inputs)
{
    LaunchParam call;
    call.SetTarget(target_);
    call.SetParam(param);
    for (const Tensor &input : inputs) {
        call.AddInTensor(input);
    }
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opName));
    MKI_RETURN_IF_ERROR(operation->InferShape(call).At(name));
    MKI_ASSIGN_OR_RETURN(call.GetOutTensor(0), Allocate(call.GetOutDesc(0)));
    MKI_RETURN_IF_ERROR(context_.Run(opName, call).At(name));
    MKI_RETURN_IF_ERROR(stream_.Synchronize().At(name));
    return call.GetOutTensor(0);
}

Result<Tensor> Uploader::ReadAsFloat32(const Stored &stored)
{
    MKI_ASSIGN_OR_RETURN(Tensor wide, Stage(Desc(TENSOR_DTYPE_FLOAT, stored.desc.dims), joined_));
    MKI_RETURN_IF_ERROR(Join({stored}, false, wide));
    return wide;
}

Status Uploader::Join(const std::vector<Stored> &parts, bool isTransposed, const Tensor &whole)
{
    int64_t start = 0;
    for (const Stored &stored : parts) {
        MKI_ASSIGN_OR_RETURN(const Tensor aligned, Read(stored));
        const Tensor part = isTransposed ? aligned.Transpose(0, 1) : aligned;
        MKI_RETURN_IF_ERROR(Convert(context_, part, whole.Narrow(0, start, part.desc.dims[0])));
        start += part.desc.dims[0];
    }
    return {};
}

Result<Tensor> Uploader::Read(const Stored &stored)
{
    MKI_ASSIGN_OR_RETURN(Tensor aligned, Stage(Desc(stored.desc.dtype, stored.desc.dims), aligned_));
    MKI_RETURN_IF_ERROR(ReadInto(stored, aligned));
    return aligned;
}

Status Uploader::ReadInto(const Stored &stored, const Tensor &onDevice)
{
    if (target_.IsCpu()) {
        return checkpoint_.Read(stored, static_cast<std::byte *>(onDevice.data));
    }
    onHost_.resize(onDevice.desc.ByteSize());
    MKI_RETURN_IF_ERROR(checkpoint_.Read(stored, onHost_.data()));
    MKI_RETURN_IF_ERROR(CopyMemory(onDevice.data, onHost_.data(), onHost_.size(), stream_));
    return stream_.Synchronize();
}

Result<Tensor> Uploader::Stage(const TensorDesc &desc, Buffer &buffer) const
{
    if (buffer.Size() < desc.ByteSize()) {
        buffer = {};
        MKI_ASSIGN_OR_RETURN(buffer, Buffer::Allocate(desc.ByteSize(), target_.device));
    }
    return Tensor{desc, buffer.Data(), desc.ByteSize()};
}

} // namespace Llm
