#include "examples/llm/weights.h"

#include <algorithm>

#include "asdops/params/copy.h"
#include "asdops/params/elewise.h"
#include "examples/llm/head_balance.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::PackWeight;

constexpr int64_t kHeadPartRows = 8192;

/// A module of the checkpoint, such as `q_proj`, the width of its output, and the columns that this rank computes.
struct Part {
    std::string name;
    int64_t outputs = 0;
    Range own = {0, outputs};
};

class Loader {
public:
    Loader(const ModelConfig &config, const WeightOptions &options, const Target &target, Stream &stream,
           Weights &weights)
        : config_(config), options_(options), target_(target), stream_(stream), weights_(weights),
          context_({.target = target, .stream = &stream})
    {
    }

    Status Load()
    {
        const bool isGpt2 = config_.isGpt2;
        const std::string embedding = isGpt2 ? "wte.weight" : "embed_tokens.weight";
        const std::string finalNorm = isGpt2 ? "ln_f" : "norm";
        const Checkpoint &checkpoint = weights_.checkpoint;
        const std::string prefix = checkpoint.Has(embedding) || checkpoint.Has(finalNorm + ".weight") ? ""
                                   : isGpt2                                                           ? "transformer."
                                                                                                      : "model.";
        // A tied weight is stored under either name.
        const auto unlessTied = [&](const std::string &own, const std::string &other) {
            return config_.hasTiedHead && !checkpoint.Has(own) && checkpoint.Has(other) ? other : own;
        };
        MKI_RETURN_IF_ERROR(LoadEmbedding(unlessTied(prefix + embedding, "lm_head.weight")));
        MKI_ASSIGN_OR_RETURN(weights_.finalNorm, LoadNorm(prefix + finalNorm, config_.hidden));
        MKI_RETURN_IF_ERROR(LoadHead(unlessTied("lm_head.weight", prefix + embedding)));
        if (isGpt2) {
            MKI_ASSIGN_OR_RETURN(weights_.learnedPositions,
                                 LoadPlain(prefix + "wpe.weight", {config_.positions, config_.hidden}));
        }
        for (int64_t index = 0; index < config_.layers; ++index) {
            LayerWeights &layer = weights_.layers.emplace_back();
            MKI_RETURN_IF_ERROR(isGpt2 ? LoadGpt2Layer(StrCat(prefix, "h.", index, "."), layer)
                                       : LoadLlamaLayer(StrCat(prefix, "layers.", index, "."), layer));
        }
        MKI_RETURN_IF_ERROR(checkpoint.CheckAllUsed());
        MKI_RETURN_IF_ERROR(checkpoint.CheckUnchanged());
        return stream_.Synchronize();
    }

private:
    Status LoadLlamaLayer(const std::string &name, LayerWeights &layer)
    {
        const ModelConfig &c = config_;
        const Range queries = weights_.share.heads * c.headSize;
        const Range keys = weights_.share.keyHeads * c.headSize;
        const Range columns = weights_.share.feedForward;
        const std::string attention = name + "self_attn.";
        MKI_ASSIGN_OR_RETURN(layer.attentionNorm, LoadNorm(name + "input_layernorm", c.hidden));
        const std::vector<Part> qkv = {{attention + "q_proj", c.QueryWidth(), queries},
                                       {attention + "k_proj", c.KeyWidth(), keys},
                                       {attention + "v_proj", c.KeyWidth(), keys}};
        MKI_ASSIGN_OR_RETURN(layer.qkv, LoadLinear(qkv, c.hidden, c.hasQkvBias));
        if (c.hasQkNorm) {
            MKI_ASSIGN_OR_RETURN(layer.queryNorm, LoadNorm(attention + "q_norm", c.headSize));
            MKI_ASSIGN_OR_RETURN(layer.keyNorm, LoadNorm(attention + "k_norm", c.headSize));
        }
        MKI_ASSIGN_OR_RETURN(layer.out,
                             LoadLinear({{attention + "o_proj", c.hidden}}, c.QueryWidth(), c.hasOutBias, queries));
        MKI_ASSIGN_OR_RETURN(layer.feedForwardNorm, LoadNorm(name + "post_attention_layernorm", c.hidden));
        const std::vector<Part> up = {{name + "mlp.gate_proj", c.feedForward, columns},
                                      {name + "mlp.up_proj", c.feedForward, columns}};
        const std::vector<Part> down = {{name + "mlp.down_proj", c.hidden}};
        MKI_ASSIGN_OR_RETURN(layer.up, LoadLinear(up, c.hidden, c.hasFeedForwardBias));
        MKI_ASSIGN_OR_RETURN(layer.down, LoadLinear(down, c.feedForward, c.hasFeedForwardBias, columns));
        return {};
    }

    Status LoadGpt2Layer(const std::string &name, LayerWeights &layer)
    {
        const ModelConfig &c = config_;
        const Range heads = weights_.share.heads * c.headSize;
        const Range columns = weights_.share.feedForward;
        const auto third = [&](int64_t index) {
            return Part{name + "attn.c_attn", 3 * c.hidden, {index * c.hidden + heads.start, heads.count}};
        };
        MKI_ASSIGN_OR_RETURN(layer.attentionNorm, LoadNorm(name + "ln_1", c.hidden));
        MKI_ASSIGN_OR_RETURN(layer.qkv, LoadLinear({third(0), third(1), third(2)}, c.hidden, true));
        MKI_ASSIGN_OR_RETURN(layer.out, LoadLinear({{name + "attn.c_proj", c.hidden}}, c.hidden, true, heads));
        MKI_ASSIGN_OR_RETURN(layer.feedForwardNorm, LoadNorm(name + "ln_2", c.hidden));
        MKI_ASSIGN_OR_RETURN(layer.up, LoadLinear({{name + "mlp.c_fc", c.feedForward, columns}}, c.hidden, true));
        MKI_ASSIGN_OR_RETURN(layer.down, LoadLinear({{name + "mlp.c_proj", c.hidden}}, c.feedForward, true, columns));
        return {};
    }

    Status LoadEmbedding(const std::string &name)
    {
        MKI_ASSIGN_OR_RETURN(const Stored table, weights_.checkpoint.Get(name, {config_.vocabulary, config_.hidden}));
        if (target_.IsCpu()) {
            weights_.embedding.desc = table.desc;
            MKI_ASSIGN_OR_RETURN(weights_.embeddingRows, RowsInFile::Of(weights_.checkpoint, table));
            return {};
        }
        MKI_ASSIGN_OR_RETURN(weights_.embedding, weights_.arena.Allocate(table.desc));
        return ReadInto(table, weights_.embedding);
    }

    Status LoadHead(const std::string &name)
    {
        MKI_ASSIGN_OR_RETURN(const Stored whole, weights_.checkpoint.Get(name, {config_.vocabulary, config_.hidden}));
        const Range own = weights_.share.vocabulary;
        const Stored head = whole.Slices(0, own.start, own.count);
        if (options_.packing.format != PackWeight::PACK_NATIVE && own.count != 0) {
            return LoadQuantisedHead(name, head);
        }
        for (int64_t done = 0; done < own.count; done += kHeadPartRows) {
            const Stored part = head.Slices(0, done, std::min(kHeadPartRows, own.count - done));
            MKI_ASSIGN_OR_RETURN(weights_.head.emplace_back().weight,
                                 JoinAndPack(name, {part}, false, options_.packing));
        }
        return {};
    }

    // It has 8 bits in any case, since its errors go straight into the logits.
    Status LoadQuantisedHead(const std::string &name, const Stored &head)
    {
        constexpr int64_t kSampledRows = 512;
        const int64_t rows = head.desc.dims[0];
        const int64_t sampled = std::min(rows, kSampledRows);
        MKI_ASSIGN_OR_RETURN(const Tensor sample, Read(head.Slices(0, 0, sampled, rows / sampled)));
        MKI_ASSIGN_OR_RETURN(const std::vector<float> sampleOnHost, Download(sample));
        MKI_ASSIGN_OR_RETURN(const std::vector<float> gain, Download(weights_.finalNorm.weight));
        const HeadBalance balance = BalanceHead(sampleOnHost, gain);
        MKI_ASSIGN_OR_RETURN(const Tensor centre, Upload(balance.centre, TENSOR_DTYPE_FLOAT));
        MKI_ASSIGN_OR_RETURN(const Tensor scale, Upload(balance.scale, TENSOR_DTYPE_FLOAT));
        for (int64_t done = 0; done < rows; done += kHeadPartRows) {
            const Stored part = head.Slices(0, done, std::min(kHeadPartRows, rows - done));
            MKI_ASSIGN_OR_RETURN(const Tensor joined, Stage(Desc(TENSOR_DTYPE_FLOAT, part.desc.dims), joined_));
            MKI_RETURN_IF_ERROR(Join({part}, false, joined));
            MKI_RETURN_IF_ERROR(Update(joined, Elewise::ELEWISE_SUB, centre));
            MKI_RETURN_IF_ERROR(Update(joined, Elewise::ELEWISE_MUL, scale));
            MKI_ASSIGN_OR_RETURN(weights_.head.emplace_back().weight,
                                 Pack(name, joined, {PackWeight::PACK_INT8, options_.packing.groupSize}));
        }
        MKI_ASSIGN_OR_RETURN(const Tensor narrowScale, Upload(balance.scale, options_.activations));
        for (const Tensor &ofNorm : {weights_.finalNorm.weight, weights_.finalNorm.bias}) {
            MKI_RETURN_IF_ERROR(ofNorm.desc.IsPresent() ? Update(ofNorm, Elewise::ELEWISE_DIV, narrowScale) : Status());
        }
        MKI_ASSIGN_OR_RETURN(Tensor row, Upload(balance.centre, options_.activations));
        MKI_RETURN_IF_ERROR(Update(row, Elewise::ELEWISE_MUL, narrowScale));
        row.desc.dims = {1, config_.hidden};
        MKI_ASSIGN_OR_RETURN(weights_.headCentre.weight, Pack(name, row, {}));
        return {};
    }

    Status Update(const Tensor &tensor, Elewise::ElewiseType function, const Tensor &operand)
    {
        return context_.Run("Elewise", Elewise{function}, {tensor, operand}, {tensor});
    }

    Result<std::vector<float>> Download(const Tensor &tensor)
    {
        MKI_ASSIGN_OR_RETURN(const Tensor wide, Stage(Desc(TENSOR_DTYPE_FLOAT, tensor.desc.dims), joined_));
        std::vector<float> values(wide.Numel());
        MKI_RETURN_IF_ERROR(Convert(context_, tensor, wide));
        MKI_RETURN_IF_ERROR(CopyMemory(values.data(), wide.data, wide.dataSize, stream_));
        MKI_RETURN_IF_ERROR(stream_.Synchronize());
        return values;
    }

    Result<Tensor> Upload(const std::vector<float> &values, TensorDType dtype)
    {
        MKI_ASSIGN_OR_RETURN(const Tensor wide, Stage(Desc(TENSOR_DTYPE_FLOAT, {std::ssize(values)}), joined_));
        MKI_ASSIGN_OR_RETURN(Tensor uploaded, weights_.arena.Allocate(Desc(dtype, wide.desc.dims)));
        MKI_RETURN_IF_ERROR(CopyMemory(wide.data, values.data(), wide.dataSize, stream_));
        MKI_RETURN_IF_ERROR(Convert(context_, wide, uploaded));
        MKI_RETURN_IF_ERROR(stream_.Synchronize());
        return uploaded;
    }

    Result<Affine> LoadNorm(const std::string &name, int64_t width)
    {
        Affine norm;
        MKI_ASSIGN_OR_RETURN(norm.weight, LoadPlain(name + ".weight", {width}));
        if (config_.norm.normType == AsdOps::OpParam::Norm::LAYER_NORM) {
            MKI_ASSIGN_OR_RETURN(norm.bias, LoadPlain(name + ".bias", {width}));
        }
        return norm;
    }

    // Modules that read the same input become one matrix, so that one call does for all.
    // With `ownInputs` the result is a partial sum, to which only the first rank adds the bias.
    Result<Affine> LoadLinear(const std::vector<Part> &parts, int64_t inputs, bool hasBias,
                              std::optional<Range> ownInputs = {})
    {
        const bool isTransposed = config_.isGpt2;
        const size_t outputAxis = isTransposed ? 1 : 0;
        const Range read = ownInputs.value_or(Range{0, inputs});
        std::vector<Stored> matrices;
        std::vector<Stored> biases;
        for (const auto &[name, outputs, own] : parts) {
            const Dims dims = isTransposed ? Dims{inputs, outputs} : Dims{outputs, inputs};
            MKI_ASSIGN_OR_RETURN(const Stored matrix, weights_.checkpoint.Get(name + ".weight", dims));
            matrices.push_back(
                matrix.Slices(outputAxis, own.start, own.count).Slices(1 - outputAxis, read.start, read.count));
            if (hasBias) {
                MKI_ASSIGN_OR_RETURN(const Stored bias, weights_.checkpoint.Get(name + ".bias", {outputs}));
                biases.push_back(bias.Slices(0, own.start, own.count));
            }
        }
        Affine linear;
        MKI_ASSIGN_OR_RETURN(linear.weight, JoinAndPack(parts[0].name, matrices, isTransposed, options_.packing));
        if (hasBias && read.start == 0) {
            MKI_ASSIGN_OR_RETURN(linear.bias,
                                 weights_.arena.Allocate(Desc(options_.activations, {linear.weight.desc.dims[0]})));
            MKI_RETURN_IF_ERROR(Join(biases, false, linear.bias));
        }
        return linear;
    }

    Result<Tensor> LoadPlain(const std::string &name, const Dims &dims)
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, weights_.checkpoint.Get(name, dims));
        MKI_ASSIGN_OR_RETURN(Tensor loaded, weights_.arena.Allocate(Desc(options_.activations, dims)));
        MKI_RETURN_IF_ERROR(Join({stored}, false, loaded));
        return loaded;
    }

    Result<Tensor> JoinAndPack(const std::string &name, const std::vector<Stored> &parts, bool isTransposed,
                               const PackWeight &packing)
    {
        const size_t outputAxis = isTransposed ? 1 : 0;
        TensorDType dtype = parts[0].desc.dtype;
        int64_t outputs = 0;
        for (const Stored &part : parts) {
            outputs += part.desc.dims[outputAxis];
            dtype = part.desc.dtype == dtype ? dtype : TENSOR_DTYPE_FLOAT;
        }
        if (packing.format == PackWeight::PACK_NATIVE && options_.activations != TENSOR_DTYPE_FLOAT) {
            dtype = options_.activations; // only float32 activations go with weights of another dtype
        }
        const int64_t inputs = parts[0].desc.dims[1 - outputAxis];
        MKI_ASSIGN_OR_RETURN(const Tensor joined, Stage(Desc(dtype, {outputs, inputs}), joined_));
        MKI_RETURN_IF_ERROR(Join(parts, isTransposed, joined));
        return Pack(name, joined, packing);
    }

    Result<Tensor> Pack(const std::string &name, const Tensor &joined, const PackWeight &packing)
    {
        LaunchParam call;
        call.SetTarget(target_);
        call.SetParam(packing);
        call.AddInTensor(joined);
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation("PackWeight"));
        MKI_RETURN_IF_ERROR(operation->InferShape(call));
        MKI_ASSIGN_OR_RETURN(call.GetOutTensor(0), weights_.arena.Allocate(call.GetOutDesc(0)));
        MKI_RETURN_IF_ERROR(context_.Run("PackWeight", call).At(name));
        MKI_RETURN_IF_ERROR(stream_.Synchronize().At(name));
        return call.GetOutTensor(0);
    }

    // Stacks tensors of the checkpoint along the first axis of `whole`, which is on the device.
    Status Join(const std::vector<Stored> &parts, bool isTransposed, const Tensor &whole)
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

    Result<Tensor> Read(const Stored &stored)
    {
        MKI_ASSIGN_OR_RETURN(Tensor aligned, Stage(Desc(stored.desc.dtype, stored.desc.dims), aligned_));
        MKI_RETURN_IF_ERROR(ReadInto(stored, aligned));
        return aligned;
    }

    Status ReadInto(const Stored &stored, const Tensor &onDevice)
    {
        if (target_.IsCpu()) {
            return weights_.checkpoint.Read(stored, static_cast<std::byte *>(onDevice.data));
        }
        onHost_.resize(onDevice.desc.ByteSize());
        MKI_RETURN_IF_ERROR(weights_.checkpoint.Read(stored, onHost_.data()));
        MKI_RETURN_IF_ERROR(CopyMemory(onDevice.data, onHost_.data(), onHost_.size(), stream_));
        return stream_.Synchronize();
    }

    Result<Tensor> Stage(const TensorDesc &desc, Buffer &buffer) const
    {
        if (buffer.Size() < desc.ByteSize()) {
            buffer = {};
            MKI_ASSIGN_OR_RETURN(buffer, Buffer::Allocate(desc.ByteSize(), target_.device));
        }
        return Tensor{desc, buffer.Data(), desc.ByteSize()};
    }

    const ModelConfig &config_;
    const WeightOptions &options_;
    const Target &target_;
    Stream &stream_;
    Weights &weights_;
    Context context_;
    std::vector<std::byte> onHost_;
    Buffer aligned_;
    Buffer joined_;
};

} // namespace

Status Convert(Context &context, const Tensor &from, const Tensor &to)
{
    return from.desc.dtype == to.desc.dtype
               ? context.Run("Copy", AsdOps::OpParam::Copy(), {from}, {to})
               : context.Run("Elewise", Elewise{Elewise::ELEWISE_CAST, to.desc.dtype}, {from}, {to});
}

Result<Weights> LoadWeights(Checkpoint checkpoint, const ModelConfig &config, const WeightOptions &options,
                            const Target &target, Stream &stream)
{
    MKI_ASSIGN_OR_RETURN(const Share share, Share::Of(config, options.rank, options.ranks));
    Weights weights = {.checkpoint = std::move(checkpoint), .arena = Arena(target.device), .share = share};
    MKI_RETURN_IF_ERROR(Loader(config, options, target, stream, weights).Load());
    return weights;
}

} // namespace Llm
